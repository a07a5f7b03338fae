//! Services, and the workloads that call them.
