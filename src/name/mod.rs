//! Host names and addresses: cleaning them, and finding the domain that pays for them.

mod clean;
mod lookup;
mod set;
mod suffix_list;
mod suffix_shortcut;
mod suffix_trie;
mod window;

pub(crate) use clean::{address, clean, is_plain, is_template, looks_like_host, parent, split_names, verbatim};
pub use lookup::{BudgetBy, Host, Lookup};
pub(crate) use lookup::{budget_key, group_key};
pub use set::NameSet;
pub(crate) use suffix_list::{MAX_LABEL_BYTES, MAX_NAME_BYTES};
pub use suffix_list::{Section, Suffix, SuffixList, Suffixes};
