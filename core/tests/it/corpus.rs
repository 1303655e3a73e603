//! The public models and samples in the folder that `MYHILL_CORPUS` names. Benchmarks use this too.

use std::path::Path;

/// The text of a file in one of its folders.
pub fn file(folder: &str, name: &str) -> String {
    let root = std::env::var_os("MYHILL_CORPUS").expect("MYHILL_CORPUS names the corpus");
    let path = Path::new(&root).join(folder).join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The rows of a table, each with the text of the file that its first cell names.
pub fn table(folder: &str, name: &str) -> Vec<(Vec<String>, String)> {
    let row = |line: &str| {
        let cells: Vec<String> = line.split('\t').map(str::to_owned).collect();
        let text = file(folder, &cells[0]);
        (cells, text)
    };
    file(folder, name).lines().skip(1).map(row).collect()
}
