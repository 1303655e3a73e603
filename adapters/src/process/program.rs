//! Commands, from the job file to the moment they start.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use crate::config::{Checked, Key};
use crate::error::Error;
use crate::template::{Scope, Template, Values};
use crate::text::escape;

/// A command as the job file gives it.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    words: Vec<Template>,
    env: Vec<(String, Template)>,
    /// The program, for messages. Its arguments may hold secrets.
    pub title: String,
}

/// A command that is ready to run.
pub(crate) struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
}

impl Program {
    /// `scope` must hold no captured value, which a program could take for code or an option.
    /// The words are at `key.at(name)`, and the environment beside them.
    pub fn new(
        words: &[String],
        env: &BTreeMap<String, String>,
        scope: &Scope,
        key: &Key,
        name: &str,
    ) -> Checked<Self> {
        let command = key.at(name);
        command.require(
            words.first().is_some_and(|program| !program.is_empty()),
            r#"give the program and its arguments, as in ["python3", "door.py"]"#,
        )?;
        let parse = |text: &str, key: &Key| {
            key.require(!text.contains('\0'), "a command cannot hold a NUL character")?;
            Template::text(text, scope, key)
        };
        let variable = |(name, value): (&String, &String)| {
            Ok((name.clone(), parse(value, &key.at("env").at(name))?))
        };
        Ok(Self {
            words: words.iter().map(|word| parse(word, &command)).collect::<Result<_, _>>()?,
            env: env.iter().map(variable).collect::<Result<_, _>>()?,
            title: format!("`{}`", escape(words[0].as_bytes())),
        })
    }

    /// Fills in the placeholders, and adds each value to the environment as `MYHILL_VALUE_name`.
    pub fn invocation(&self, directory: &Path, values: &Values) -> Invocation {
        let render = |template: &Template| OsString::from_vec(template.render(values));
        let mut program = render(&self.words[0]);
        if program.as_encoded_bytes().contains(&b'/') {
            program = directory.join(program).into();
        }
        let exported =
            values.iter().filter(|(_, value)| !value.contains(&0)).map(|(name, value)| {
                (format!("MYHILL_VALUE_{name}").into(), OsString::from_vec(value.clone()))
            });
        let own = self.env.iter().map(|(name, value)| (name.into(), render(value)));
        Invocation {
            program,
            args: self.words[1..].iter().map(render).collect(),
            env: exported.chain(own).collect(),
        }
    }
}

/// Why `program` did not start.
pub(crate) fn cannot_start(program: &OsStr, error: &io::Error) -> Error {
    let message = format!("cannot start `{}`: {error}", escape(program.as_encoded_bytes()));
    match error.kind() {
        io::ErrorKind::NotFound => Error::Unusable(format!(
            "{message}; each argument is an item of the list, and a program beside the job file starts with ./"
        )),
        io::ErrorKind::PermissionDenied => Error::Unusable(message),
        _ => Error::Failed(message),
    }
}
