//! The messages, clients and servers that are generated from `proto/`.

#![allow(missing_docs, clippy::large_enum_variant, reason = "generated")]

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};

tonic::include_proto!("myhill.v1");

/// The encoded descriptors of all files.
pub(super) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The descriptor of a generated message.
pub fn descriptor<M: prost::Name>() -> MessageDescriptor {
    static POOL: LazyLock<DescriptorPool> =
        LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build checked them"));
    POOL.get_message_by_name(&M::full_name()).expect("it was generated from them")
}

impl JobState {
    /// Whether the job does nothing more unless it is resumed.
    pub fn has_stopped(self) -> bool {
        !matches!(self, Self::Queued | Self::Waiting | Self::Running)
    }
}
