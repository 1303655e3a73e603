//! The gRPC daemon.
