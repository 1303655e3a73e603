//! The `myhill` command.

fn main() -> std::process::ExitCode {
    myhill::cli::main()
}

/// Learners make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
