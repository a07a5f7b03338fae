//! One test binary, because linking several is slow on small machines.
//!
//! `offline` needs nothing. `live` needs any cluster, `lab` needs the lab's registry, git server or nodes,
//! and `alone` needs the lab to itself. Those three are `#[ignore]`d here and run by `tests/run`.

mod alone;
mod lab;
mod live;
mod offline;
mod support;
