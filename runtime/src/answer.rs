//! The value of an info query, as the bytes that the application receives.

use opencl_sys::CL_NAME_VERSION_MAX_NAME_SIZE;
use weft_frontend::Version;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer(Vec<u8>);

/// A name with a `cl_version`.
pub type Named = (&'static str, u32);

impl Answer {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// An array.
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// The names of a list, separated by spaces.
    pub fn names(list: &[Named]) -> Self {
        list.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" ").into()
    }

    /// Text that may be in any encoding.
    pub fn text(bytes: &[u8]) -> Self {
        Self([bytes, &[0]].concat())
    }
}

/// Packs a `cl_version`.
pub const fn version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl From<$type> for Answer {
            fn from(number: $type) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}

numbers!(u8, i32, u32, u64, isize, usize);

impl From<bool> for Answer {
    fn from(truth: bool) -> Self {
        u32::from(truth).into()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::text(text.as_bytes())
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<T: bytemuck::NoUninit> From<&[T]> for Answer {
    fn from(items: &[T]) -> Self {
        Self(bytemuck::cast_slice(items).into())
    }
}

impl From<Version> for Answer {
    fn from(Version { major, minor }: Version) -> Self {
        version(major.into(), minor.into(), 0).into()
    }
}

/// A `cl_name_version`.
impl<V: Into<Answer>> From<(&str, V)> for Answer {
    fn from((name, version): (&str, V)) -> Self {
        let Self(mut bytes) = version.into();
        bytes.extend(name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        Self(bytes)
    }
}
