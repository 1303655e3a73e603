//! Reading outputs and exit codes as verdicts on a word.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt::Display;

use crate::config::{ConfigError, Key};

/// What a system says of a whole word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The word is in the language.
    Accept,
    /// It is not.
    Reject,
    /// Either would do.
    DontCare,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Accept => "accept",
            Self::Reject => "reject",
            Self::DontCare => "don't care",
        })
    }
}

/// An output for which the job gives no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the output \"{0}\" is in none of `accept`, `reject` and `dont-care` under [verdicts]")]
pub struct NoVerdict(pub String);

/// The verdict for each answer.
#[derive(Debug)]
pub(crate) struct Table<T> {
    listed: BTreeMap<T, Verdict>,
    otherwise: Option<Verdict>,
}

impl<T: Ord + Clone + Display> Table<T> {
    /// From the answers that accept, reject and don't care. If just one of the first two lists is
    /// empty, it stands for all other answers.
    pub fn new([accept, reject, dont_care]: [&[T]; 3], key: &Key) -> Result<Self, ConfigError> {
        let mut listed = BTreeMap::new();
        for (name, answers, verdict) in [
            ("accept", accept, Verdict::Accept),
            ("reject", reject, Verdict::Reject),
            ("dont-care", dont_care, Verdict::DontCare),
        ] {
            for answer in answers {
                if listed.insert(answer.clone(), verdict).is_some_and(|other| other != verdict) {
                    return Err(key.at(name).error(format!("`{answer}` has two verdicts")));
                }
            }
        }
        let otherwise = match (accept, reject) {
            ([], []) if !dont_care.is_empty() => {
                return Err(key.error("give `accept` or `reject` too"));
            }
            ([], [_, ..]) => Some(Verdict::Accept),
            ([_, ..], []) => Some(Verdict::Reject),
            _ => None,
        };
        Ok(Self { listed, otherwise })
    }

    pub fn get<Q: Ord + ?Sized>(&self, answer: &Q) -> Option<Verdict>
    where
        T: Borrow<Q>,
    {
        self.listed.get(answer).copied().or(self.otherwise)
    }

    /// All answers with this verdict; `None` if it is that of any answer not listed.
    pub fn answers(&self, verdict: Verdict) -> Option<Vec<&T>> {
        let listed = self.listed.iter().filter(|(_, other)| **other == verdict);
        (self.otherwise != Some(verdict)).then(|| listed.map(|(answer, _)| answer).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn has_dont_care(&self) -> bool {
        self.listed.values().any(|&verdict| verdict == Verdict::DontCare)
    }
}
