//! The `myhill` command.

fn main() -> std::process::ExitCode {
    myhill::cli::main()
}
