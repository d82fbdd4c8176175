//! Ways to make a plan fit: fewer certificates, wildcards, overrides, waiting.

mod advice;
mod bins;
mod overrides;
mod packer;
mod wildcard;

pub(crate) use advice::advise;
pub use packer::Wildcards;
pub(crate) use packer::{Packed, pack_sets};
