//! Models as JSON.
