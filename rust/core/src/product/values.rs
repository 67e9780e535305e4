//! The numbers of one matrix, which are the caller's own or a copy.

use std::ops::Deref;

#[cfg(feature = "distributed")]
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::Result;
use crate::input::Real;
use crate::runtime::memory::Buffer;

pub(crate) enum Store<'a, T> {
    Borrowed(&'a [T]),
    Owned(Buffer<T>),
}

impl<T: Real> Store<'_, T> {
    fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut buffer = Buffer::new(1, bytes.len() / size_of::<T>())?;
        let out = bytemuck::cast_slice_mut(&mut buffer);
        out.copy_from_slice(&bytes[..out.len()]);
        Ok(Self::Owned(buffer))
    }

    pub fn into_owned(self) -> Result<Store<'static, T>> {
        match self {
            Self::Borrowed(values) => Store::copy_of(bytemuck::cast_slice(values)),
            Self::Owned(values) => Ok(Store::Owned(values)),
        }
    }
}

impl<T: Real> Deref for Store<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(values) => values,
            Self::Owned(values) => values,
        }
    }
}

/// As one run of bytes, which is many times quicker than number by number.
#[cfg(feature = "distributed")]
impl<T: Real> Serialize for Store<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(self))
    }
}

#[cfg(feature = "distributed")]
impl<'de, T: Real> Deserialize<'de> for Store<'_, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::copy_of(<&[u8]>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
