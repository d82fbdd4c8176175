//! Containers for millions of items.

mod groups;
mod numbering;

pub(crate) use groups::Groups;
pub(crate) use numbering::{Numbered, Numbering};

/// Below this many items, handing work to another thread costs more than it saves.
pub(crate) const BATCH: usize = 4096;
