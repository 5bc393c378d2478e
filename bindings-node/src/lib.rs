//! The native half of the `txnstore` Node package. It converts values and decides nothing.
//!
//! JavaScript starts each call through a [`channel::Channel`], by a method's name and JSON. The call
//! runs on a thread of the [`pool`], and its outcome comes back as an event.

pub mod channel;
mod feed;
pub mod limits;
mod logging;
mod methods;
mod pool;
