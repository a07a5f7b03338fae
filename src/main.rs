use std::process::ExitCode;

fn main() -> ExitCode {
    nbv::run(std::env::args_os())
}
