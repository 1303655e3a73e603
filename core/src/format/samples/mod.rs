//! Files of labelled words.
