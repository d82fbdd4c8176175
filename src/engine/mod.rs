//! The one model of the CA that every job asks. It is pure: no file, clock or printing.
//!
//! A [`Case`] numbers the sets, budgets and accounts of a plan and its history, and replays the
//! history into [`Gates`]. A [`Limiter`] then decides orders as the CA would, and `place`,
//! `demand` and `timetable` are the three ways of putting a plan to it.

mod bucket;
mod case;
mod demand;
mod evidence;
mod gates;
mod index;
mod levels;
mod limiter;
mod past;
mod place;
mod timetable;

pub(crate) use bucket::{Bucket, Rate};
pub(crate) use case::{Case, Request, Standing};
pub(crate) use demand::Demand;
pub(crate) use evidence::is_current;
pub(crate) use gates::{Gate, Gates};
pub(crate) use index::{BudgetId, Index, Member, SetId};
pub(crate) use limiter::{Grant, Limiter, Refusal};
pub(crate) use past::{Issuance, Past};
pub(crate) use place::{Decision, Run, place};
pub(crate) use timetable::timetable;
