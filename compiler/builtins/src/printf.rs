//! The host's side of `printf`: OpenCL's formats, on top of the C library's conversions.
//!
//! A kernel passes a list of 64-bit words. Each argument is a header and then its components: integers zero-extended,
//! floats as doubles. The header is the number of components, plus 256 times the argument's class. No conversion is
//! given an argument of the wrong class, whatever the format says.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, PoisonError};
use weft_os::Printable;

const INTEGER: u64 = 0;
const FLOAT: u64 = 1;
const POINTER: u64 = 2;

/// Room for these is made ahead. More takes another try.
const USUAL_LINE_BYTES: usize = 256;
const USUAL_FIELD_BYTES: usize = 64;

/// What the work-items of one launch print. `Fact::Host` is the address of one.
#[derive(Debug)]
pub struct Output {
    limit: usize,
    printed: Mutex<Printed>,
    sink: Option<fn(&Printed)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// From `printf`, for the standard output.
    pub text: Vec<u8>,
    /// From failed assertions, for the standard error.
    pub reports: Vec<u8>,
}

impl Output {
    /// Holds up to `limit` bytes of each kind. A call that does not fit prints nothing and returns -1.
    ///
    /// With a `sink`, it holds them only until the kernel flushes, so a later crash or hang loses nothing.
    pub fn new(limit: usize, sink: Option<fn(&Printed)>) -> Self {
        Self { limit, printed: Mutex::default(), sink }
    }

    /// Prints what a device with memory of its own has recorded. `string_at` finds the host's copy of a string there.
    pub fn replay<'s>(&self, is_report: bool, format: u64, list: &[u64], string_at: impl Fn(u64) -> Option<&'s CStr>) {
        let on_host = |address| string_at(address).map_or(0, |string| string.as_ptr() as u64);
        if let Some(format) = string_at(format) {
            // SAFETY: `on_host` gives only C strings and null.
            unsafe { self.append(is_report, format, list, &on_host) };
        }
    }

    /// Returns what `printf` does.
    ///
    /// # Safety
    /// `on_host` turns each pointer that is printed with `%s` into a C string or null.
    unsafe fn append(&self, is_report: bool, format: &CStr, list: &[u64], on_host: &dyn Fn(u64) -> u64) -> i64 {
        let mut text = Text { bytes: Vec::with_capacity(USUAL_LINE_BYTES), limit: self.limit };
        // SAFETY: by this function's contract.
        let matched = unsafe { text.format(format.to_bytes(), list, on_host) };
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        let stream = if is_report { &mut printed.reports } else { &mut printed.text };
        let fits = matched.is_some() && stream.len() + text.bytes.len() <= self.limit;
        if fits {
            stream.append(&mut text.bytes);
        }
        if fits && matched == Some(true) { 0 } else { -1 }
    }

    /// Empties it.
    pub fn take(&self) -> Printed {
        std::mem::take(&mut self.printed.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The host function behind `printf`, or with `REPORT` behind a failed assertion.
///
/// # Safety
/// `format`, and each pointer that it prints with `%s`, is a C string, and `list` has `length` words.
pub(crate) unsafe extern "C" fn print<const REPORT: bool>(
    output: Option<&Output>,
    format: *const c_char,
    list: *const u64,
    length: usize,
) -> i64 {
    let Some(output) = output.filter(|_| !format.is_null()) else { return -1 };
    // SAFETY: by this function's contract.
    unsafe { output.append(REPORT, CStr::from_ptr(format), std::slice::from_raw_parts(list, length), &|string| string) }
}

/// The host function that follows each of those. The lock is kept meanwhile, so that no thread goes on while another
/// still has its text to write.
pub(crate) extern "C" fn flush(output: Option<&Output>) -> i64 {
    if let Some(Output { printed, sink: Some(sink), .. }) = output {
        let mut printed = printed.lock().unwrap_or_else(PoisonError::into_inner);
        sink(&printed);
        printed.text.clear();
        printed.reports.clear();
    }
    0
}

/// What stands between a `%` and the end of its conversion.
struct Specification<'f> {
    /// Flags, width and precision, which mean what they do in C.
    layout: &'f str,
    components: usize,
    /// Of an integer.
    bits: u32,
    conversion: char,
}

impl<'f> Specification<'f> {
    fn parse(text: &'f str) -> Option<Self> {
        let digits = |text: &'f str| text.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = digits(text.trim_start_matches(['-', '+', ' ', '#', '0']));
        let rest = rest.strip_prefix('.').map_or(rest, digits);
        let layout = &text[..text.len() - rest.len()];
        let (components, rest) = match rest.strip_prefix('v') {
            Some(vector) => (vector.strip_suffix(digits(vector))?.parse().ok()?, digits(vector)),
            None => (1, rest),
        };
        let conversion = rest.chars().next_back()?;
        let bits = match rest.strip_suffix(conversion)? {
            "hh" => 8,
            "h" => 16,
            "" | "hl" => 32,
            "l" | "ll" | "z" | "t" | "j" => 64,
            _ => return None,
        };
        Some(Self { layout, components, bits, conversion })
    }

    fn takes(&self, class: u64) -> bool {
        match self.conversion {
            's' => class == POINTER,
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' | 'c' | 'p' => matches!(class, INTEGER | POINTER),
            _ => class == FLOAT,
        }
    }
}

struct Text {
    bytes: Vec<u8>,
    limit: usize,
}

impl Text {
    /// Says whether every conversion found its argument, or nothing if the text is too long. One that did not is
    /// printed as it stands.
    ///
    /// # Safety
    /// As for [`Output::append`].
    unsafe fn format(&mut self, mut format: &[u8], mut list: &[u64], on_host: &dyn Fn(u64) -> u64) -> Option<bool> {
        let mut matched = true;
        while let Some(start) = format.iter().position(|&byte| byte == b'%') {
            self.bytes.extend(&format[..start]);
            format = &format[start..];
            let length = format[1..].iter().position(|byte| b"%diouxXfFeEgGaAcsp".contains(byte));
            let written = format.split_off(..length.map_or(format.len(), |length| length + 2))?;
            if written == b"%%" {
                self.bytes.push(b'%');
                continue;
            }
            let specification = length.and_then(|_| Specification::parse(str::from_utf8(&written[1..]).ok()?));
            let argument = list.split_off_first().and_then(|&h| Some((h >> 8, list.split_off(..h as u8 as usize)?)));
            match specification.zip(argument) {
                Some((wanted, (class, values))) if wanted.takes(class) && wanted.components == values.len() => {
                    for (index, &value) in values.iter().enumerate() {
                        self.bytes.extend((index != 0).then_some(b','));
                        let value = if wanted.conversion == 's' { on_host(value) } else { value };
                        // SAFETY: a string's pointer is valid by this function's contract.
                        unsafe { self.convert(&wanted, value)? };
                    }
                }
                _ => {
                    self.bytes.extend(written);
                    matched = false;
                }
            }
        }
        self.bytes.extend(format);
        Some(matched)
    }

    /// # Safety
    /// For `%s`, the value is a C string or null.
    unsafe fn convert(&mut self, specification: &Specification, value: u64) -> Option<()> {
        let &Specification { layout, bits, conversion, .. } = specification;
        // The C library would spend time and memory on a huge field before saying that it is too long.
        let numbers = layout.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
        numbers.map(str::parse).all(|number: Result<usize, _>| number.is_ok_and(|n| n <= self.limit)).then_some(())?;
        let (modifier, integer) = match conversion {
            'd' | 'i' => ("ll", Some(((value << (64 - bits)) as i64 >> (64 - bits)) as u64)),
            'o' | 'u' | 'x' | 'X' => ("ll", Some(value & u64::MAX >> (64 - bits))),
            's' if value == 0 => ("", Some(c"(null)".as_ptr() as u64)),
            'c' | 's' | 'p' => ("", Some(value)),
            _ => ("", None),
        };
        let format = ["%", layout, modifier, conversion.encode_utf8(&mut [0; 4]), "\0"].concat();
        let format = CStr::from_bytes_with_nul(format.as_bytes()).ok()?;
        let argument = match integer {
            Some(character) if conversion == 'c' => Printable::Int(character as i32),
            Some(integer) => Printable::Word(integer),
            None => Printable::Double(f64::from_bits(value)),
        };
        // SAFETY: the format has one conversion, which takes an argument of that type.
        let write = |buffer: &mut [u8]| unsafe { weft_os::format_plainly(buffer, format, argument) };
        let start = self.bytes.len();
        self.bytes.resize(start + USUAL_FIELD_BYTES, 0);
        let end = write(&mut self.bytes[start..]).map(|length| start + length).filter(|&end| end <= self.limit)?;
        if end >= self.bytes.len() {
            self.bytes.resize(end + 1, 0);
            write(&mut self.bytes[start..])?;
        }
        self.bytes.truncate(end);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(limit: usize, format: &CStr, arguments: &[(u64, &[u64])]) -> (i64, String) {
        let words = |&(class, values): &(u64, &[u64])| [&[class << 8 | values.len() as u64], values].concat();
        let (output, list): (_, Vec<u64>) = (Output::new(limit, None), arguments.iter().flat_map(words).collect());
        // SAFETY: the tests pass only C strings as pointers.
        let status = unsafe { print::<false>(Some(&output), format.as_ptr(), list.as_ptr(), list.len()) };
        (status, String::from_utf8(output.take().text).unwrap())
    }

    #[test]
    fn scalars_and_vectors() {
        let floats = [1.0, -2.5].map(f64::to_bits);
        let arguments: [(u64, &[u64]); _] = [
            (INTEGER, &[0xffff_ffff]),
            (INTEGER, &[0x1ff]),
            (INTEGER, &[0xfa, 0x0b]),
            (FLOAT, &floats),
            (POINTER, &[c"text".as_ptr() as u64]),
            (INTEGER, &[65]),
            (INTEGER, &[u64::MAX]),
        ];
        let expected = "-1 -1 0xfa,0xb 01.00,-2.50 [te  ] A 100% 18446744073709551615";
        assert_eq!(printed(100, c"%d %hhd %#v2hhx %05.2v2hlf [%-4.2s] %c 100%% %lu", &arguments), (0, expected.into()));
    }

    #[test]
    fn a_conversion_without_its_argument_is_printed_as_written() {
        let arguments: [(u64, &[u64]); _] = [(INTEGER, &[1]), (INTEGER, &[2]), (INTEGER, &[3]), (INTEGER, &[4])];
        assert_eq!(printed(100, c"%s %v2hd %*d %d %d %n", &arguments), (-1, "%s %v2hd %*d 4 %d %n".into()));
    }

    #[test]
    fn a_field_may_be_longer_than_the_usual_room() {
        for (format, width) in [(c"%63d.", 63), (c"%64d.", 64), (c"%300d.", 300)] {
            assert_eq!(printed(400, format, &[(INTEGER, &[7])]), (0, format!("{:width$}.", 7)));
        }
    }

    #[test]
    fn a_call_that_does_not_fit_prints_nothing() {
        assert_eq!(printed(4, c"%4d", &[(INTEGER, &[1])]), (0, "   1".into()));
        assert_eq!(printed(4, c"%4d.", &[(INTEGER, &[1])]), (-1, String::new()));
        assert_eq!(printed(4, c"%.2000000000f", &[(FLOAT, &[0])]), (-1, String::new()));
    }
}
