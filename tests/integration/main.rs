//! One test binary, because linking several is slow on small machines.
//!
//! `offline` needs nothing. `live` needs any cluster, and `lab` needs the lab's registry, git server or
//! nodes; both are `#[ignore]`d here and run by `tests/run`.

mod lab;
mod live;
mod offline;
mod support;
