//! One test binary, because linking several is slow on small machines.
//!
//! `offline` needs nothing. `live` needs any cluster, `lab` needs the lab's registry, git server or nodes,
//! `alone` needs the lab to itself, and `release` also what `release/build` made. Those four are `#[ignore]`d here and run by `tests/run`.

mod alone;
mod lab;
mod live;
mod offline;
mod release;
mod support;
