//! Checks of a live system against a model.
