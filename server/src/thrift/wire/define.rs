//! Structs, from a list of their fields' ids, names and types.
//!
//! As in Thrift's own code, a field of an unknown id or another type is passed over, and one that
//! is absent has its default. A tuple is a struct whose fields are numbered from 1.

use super::{Decoded, Reader, Wire, tag, write_field};

/// Reads a struct into a variable for each field.
macro_rules! read_fields {
    ($input:ident; $($id:literal $field:ident: $type:ty),*) => {
        $(let mut $field = <$type>::default();)*
        while let Some(head) = $input.field()? {
            match head {
                $(($id, tag) if tag == <$type as $crate::thrift::wire::Wire>::TAG => {
                    $field = $crate::thrift::wire::Wire::read($input)?;
                })*
                (_, tag) => drop($input.skip(tag)?),
            }
        }
    };
}

macro_rules! structs {
    ($($(#[$doc:meta])* struct $name:ident $(<$item:ident>)? { $($id:literal $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $name $(<$item>)? {
            $(pub $field: $type,)*
        }

        impl $(<$item: $crate::thrift::wire::Wire>)? $crate::thrift::wire::Wire for $name $(<$item>)? {
            const TAG: u8 = $crate::thrift::wire::tag::STRUCT;

            fn read(input: &mut $crate::thrift::wire::Reader) -> $crate::thrift::wire::Decoded<Self> {
                $crate::thrift::wire::read_fields!(input; $($id $field: $type),*);
                Ok(Self { $($field),* })
            }

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::thrift::wire::write_field(out, $id, &self.$field);)*
                out.push($crate::thrift::wire::tag::STOP);
            }
        }
    )*};
}

pub(in crate::thrift) use {read_fields, structs};

macro_rules! tuples {
    ($(($($id:literal $field:ident: $type:ident),*))*) => {$(
        impl<$($type: Wire),*> Wire for ($($type,)*) {
            const TAG: u8 = tag::STRUCT;

            fn read(input: &mut Reader) -> Decoded<Self> {
                read_fields!(input; $($id $field: $type),*);
                Ok(($($field,)*))
            }

            fn write(&self, out: &mut Vec<u8>) {
                let ($($field,)*) = self;
                $(write_field(out, $id, $field);)*
                out.push(tag::STOP);
            }
        }
    )*};
}

tuples!((1 a: A) (1 a: A, 2 b: B) (1 a: A, 2 b: B, 3 c: C));
