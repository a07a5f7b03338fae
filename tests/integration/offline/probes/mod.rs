//! Probes, hooks and init containers.
