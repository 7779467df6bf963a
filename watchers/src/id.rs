//! Between gix's names for objects and ours.

pub(crate) use donegate_rules::git::Id;

pub(crate) fn id(oid: impl AsRef<gix::oid>) -> Id {
    Id::new(oid.as_ref().as_bytes())
}

pub(crate) fn oid(id: Id) -> gix::ObjectId {
    gix::ObjectId::from_bytes_or_panic(id.as_bytes())
}

pub(crate) fn of_blob(hash: gix::hash::Kind, content: &[u8]) -> Id {
    // Hashing refuses only a crafted collision, which git would not store either.
    id(gix::objs::compute_hash(hash, gix::objs::Kind::Blob, content).unwrap_or_else(|_| hash.empty_blob()))
}
