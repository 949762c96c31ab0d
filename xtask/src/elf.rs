//! Checks on a linked program, for faults that a linker can let through.

use anyhow::{Context, Result, bail, ensure};

const MAGIC: &[u8] = b"\x7fELF";
const SBPF_V3: usize = 3;
const PROGRAM_HEADER_SIZE: usize = 56;
const EXECUTABLE: usize = 1;
const INSTRUCTION_SIZE: usize = 8;
/// The opcode and registers of a call within the program, as opposed to a syscall.
const INTERNAL_CALL: [u8; 2] = [0x85, 0x10];

/// Fails unless `elf` is an sBPF v3 program whose calls are all resolved.
pub fn check(elf: &[u8]) -> Result<()> {
    ensure!(elf.starts_with(MAGIC), "it is not an ELF file");
    let version = field(elf, 48, 4)?;
    ensure!(version == SBPF_V3, "it is sBPF v{version}, not v3");

    // sBPF v3 has no relocations: an unresolved call keeps its placeholder offset of -1.
    let (instructions, _) = code(elf)?.as_chunks::<INSTRUCTION_SIZE>();
    for (index, &[opcode, registers, _, _, offset @ ..]) in instructions.iter().enumerate() {
        if [opcode, registers] == INTERNAL_CALL {
            let target = (index + 1).checked_add_signed(i32::from_le_bytes(offset) as isize);
            ensure!(
                target.is_some_and(|target| target != index && target < instructions.len()),
                "instruction {index} calls an unresolved symbol"
            );
        }
    }
    Ok(())
}

/// The executable segment.
fn code(elf: &[u8]) -> Result<&[u8]> {
    let (table, count) = (field(elf, 32, 8)?, field(elf, 56, 2)?);
    let headers = elf.get(table..).unwrap_or_default().chunks(PROGRAM_HEADER_SIZE);
    for header in headers.take(count) {
        if field(header, 4, 4)? & EXECUTABLE != 0 {
            return slice(elf, field(header, 8, 8)?, field(header, 32, 8)?);
        }
    }
    bail!("it has no code; is its entry point turned off?")
}

/// The little-endian number of `size` bytes at `offset`.
fn field(bytes: &[u8], offset: usize, size: usize) -> Result<usize> {
    let bytes = slice(bytes, offset, size)?;
    Ok(bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn slice(bytes: &[u8], offset: usize, size: usize) -> Result<&[u8]> {
    bytes.get(offset..).and_then(|rest| rest.get(..size)).context("it is cut short")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A program of one call and an exit.
    fn calling(offset: i32) -> Vec<u8> {
        let mut elf = vec![0; 120];
        elf[..4].copy_from_slice(MAGIC);
        for (at, value) in [(32, 64), (48, 3), (56, 1), (68, 1), (72, 120), (96, 16)] {
            elf[at] = value;
        }
        elf.extend([0x85, 0x10, 0, 0]);
        elf.extend(offset.to_le_bytes());
        elf.extend([0x95, 0, 0, 0, 0, 0, 0, 0]);
        elf
    }

    #[test]
    fn a_call_must_land_in_the_program() {
        assert!(check(&calling(0)).is_ok());
        for unresolved in [-2, -1, 1] {
            assert!(check(&calling(unresolved)).is_err(), "{unresolved}");
        }
    }

    #[test]
    fn older_and_truncated_binaries_are_refused() {
        let mut elf = calling(0);
        assert!((0..elf.len()).all(|length| check(&elf[..length]).is_err()));
        elf[48] = 0;
        assert!(check(&elf).is_err());
    }
}
