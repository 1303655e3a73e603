//! Small typed indices into flat tables.

/// An index that is stored in fewer bytes than a `usize`.
pub trait Id: Copy {
    /// The id at `index`.
    ///
    /// # Panics
    /// If `index` does not fit. Limits on sizes are checked where data comes in.
    fn new(index: usize) -> Self;

    /// The position in a table.
    fn index(self) -> usize;

    /// The first `count` ids.
    fn range(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..count).map(Self::new)
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($repr:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($repr);

        impl $crate::automata::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index.try_into().expect("sizes are limited where data comes in"))
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

id! {
    /// A letter of the input alphabet.
    Input(u16)
}
id! {
    /// A letter of the output alphabet, or an acceptor's verdict.
    Output(u32)
}
id! {
    /// A state of an automaton.
    State(u32)
}

/// A sequence of inputs.
pub type Word = Vec<Input>;

impl State {
    /// Where every deterministic machine starts.
    pub const INITIAL: Self = Self(0);
}

impl Output {
    /// The word is not in the language.
    pub const REJECT: Self = Self(0);
    /// The word is in the language.
    pub const ACCEPT: Self = Self(1);
    /// The system was asked, and allows any answer.
    pub const DONT_CARE: Self = Self(u32::MAX - 1);
    /// No answer: the system was not asked, or has no output here.
    pub const NONE: Self = Self(u32::MAX);

    /// [`Self::ACCEPT`] or [`Self::REJECT`].
    #[inline]
    pub fn verdict(accepted: bool) -> Self {
        Self(accepted.into())
    }

    /// Whether this is a letter of the alphabet, as opposed to the lack of one.
    #[inline]
    pub fn is_definite(self) -> bool {
        self < Self::DONT_CARE
    }

    /// Whether no single answer satisfies both.
    #[inline]
    pub fn contradicts(self, other: Self) -> bool {
        self != other && self.is_definite() && other.is_definite()
    }
}
