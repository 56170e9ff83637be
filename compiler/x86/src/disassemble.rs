//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, FastFormatter};
use weft_ir::Code;

/// The instructions of code that [`Wide`](crate::Wide) compiled, one on a line, after their offsets.
pub fn disassemble(code: &Code) -> String {
    let mut formatter = FastFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_use_hex_prefix(true);
    options.set_uppercase_hex(false);
    let mut text = String::new();
    for inst in Decoder::with_ip(64, &code.bytes[code.entry..], code.entry as u64, DecoderOptions::NONE) {
        text += &format!("{:5x}  ", inst.ip());
        formatter.format(&inst, &mut text);
        text.push('\n');
    }
    text
}
