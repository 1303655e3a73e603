//! Turns symbols into bytes and back.
