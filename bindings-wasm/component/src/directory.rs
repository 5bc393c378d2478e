//! Finds a store's directory among the preopened ones, and its file in there.

use std::sync::Arc;

use txnstore_core::location::Location;
use txnstore_core::storage::StoreFile;
use txnstore_core::{Error, ErrorKind, Result, limits, quoted};
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};
use wasip2::random::random;

use crate::disk::Preopened;
use crate::file::{Backend, File, io_error};

pub const FILE_NAME: &str = "txnstore.redb";
const UNFINISHED_NAME: &str = "txnstore.new";

/// What an opener may do to its store.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// WASI has no working directory, so `lake`, `./lake` and `/lake` are one path.
pub fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}

/// The file of the store at `path`, which a writer makes if it is missing.
pub fn open_file(path: &str, access: Access) -> Result<Arc<File>> {
    let failed =
        |action: &str, code| Error::io(format!("{action} {}", quoted(path)), &io_error(code)).with("path", path);
    let directories = Preopened::new();
    let (preopened, below) = find_preopened(&directories, path)?;
    // Every path starts from the preopened directory, since some hosts let no other be changed.
    let inside = |name| [below.as_slice(), &[name]].concat().join("/");
    let rights = match access {
        Access::Read => DescriptorFlags::READ,
        Access::Write => DescriptorFlags::READ | DescriptorFlags::WRITE,
    };
    let open = |name, flags| preopened.open_at(PathFlags::SYMLINK_FOLLOW, &inside(name), flags, rights);
    let file = match open(FILE_NAME, OpenFlags::empty()) {
        Err(ErrorCode::NoEntry) if access == Access::Read => {
            let message = format!("there is no store at {}", quoted(path));
            return Err(Error::new(ErrorKind::NotFound, message).with("path", path));
        }
        // A store appears whole, so that an empty file is known to be a damaged one.
        Err(ErrorCode::NoEntry) => {
            let creating = |code| failed("create", code);
            let directories: Vec<_> = (1..=below.len()).map(|depth| below[..depth].join("/")).collect();
            directories.iter().try_for_each(|directory| make_directory(preopened, directory)).map_err(creating)?;
            let unfinished = open(UNFINISHED_NAME, OpenFlags::CREATE | OpenFlags::TRUNCATE).map_err(creating)?;
            StoreFile::create(Backend(File::claim(unfinished)?), random::get_random_u64())?;
            preopened.rename_at(&inside(UNFINISHED_NAME), preopened, &inside(FILE_NAME)).map_err(creating)?;
            let mut changed = directories.iter().map(String::as_str).chain(["."]);
            changed.try_for_each(|directory| sync_directory(preopened, directory)).map_err(creating)?;
            open(FILE_NAME, OpenFlags::empty())
        }
        Err(ErrorCode::NotDirectory) => {
            let message = format!("{} is a file or inside one; a store is a directory", quoted(path));
            return Err(Error::invalid(message).with("path", path));
        }
        opened => opened,
    };
    let file = File::claim(file.map_err(|code| failed("open", code))?)?;
    if access == Access::Read {
        file.note_header();
    }
    Ok(file)
}

fn find_preopened<'a>(preopened: &'a Preopened, path: &'a str) -> Result<(&'a Descriptor, Vec<&'a str>)> {
    let is_path =
        (1..=limits::TEXT_BYTES).contains(&path.len()) && !path.contains('\0') && !Location::of(path).is_url();
    if !is_path || path.split('/').any(|part| part == "..") {
        let message = format!("{} is not the path of a directory, without \"..\", or :memory:", quoted(path));
        return Err(Error::invalid(message));
    }
    preopened.holding(path).ok_or_else(|| {
        let names = preopened.names();
        let message = format!(
            "{} is in no preopened directory (the host gave {names:?}); preopen one that holds it",
            quoted(path)
        );
        Error::new(ErrorKind::NotFound, message).with("path", path).with("preopened", &names)
    })
}

fn make_directory(preopened: &Descriptor, path: &str) -> Result<(), ErrorCode> {
    preopened.create_directory_at(path).or_else(|code| if code == ErrorCode::Exist { Ok(()) } else { Err(code) })
}

fn sync_directory(preopened: &Descriptor, path: &str) -> Result<(), ErrorCode> {
    preopened.open_at(PathFlags::SYMLINK_FOLLOW, path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?.sync()
}
