use crate::Approval;
use crate::error::{BursarError, Checked};
use anchor_lang::AnchorDeserialize;
use bytemuck::{Pod, Zeroable};

/// The Borsh encoding of [`TransferArgs`](crate::TransferArgs), read in place.
#[derive(Clone, Copy)]
pub(super) struct Args<'a> {
    fixed: &'a Fixed,
    approval: &'a [u8],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Fixed {
    pub amount: u64,
    pub intent_id: [u8; 16],
    pub lane: u8,
    has_approval: u8,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn parse(data: &'a [u8]) -> Checked<Self> {
        let (fixed, approval) = data
            .split_first_chunk::<{ size_of::<Fixed>() }>()
            .ok_or(BursarError::InvalidArguments)?;
        let fixed: &Fixed = bytemuck::must_cast_ref(fixed);
        match (fixed.has_approval, approval.len()) {
            (0, 0) | (1, APPROVAL_BYTES) => Ok(Args { fixed, approval }),
            _ => Err(BursarError::InvalidArguments),
        }
    }

    #[inline(always)]
    pub fn is_approved(&self) -> bool {
        self.fixed.has_approval != 0
    }

    pub fn approval(&self) -> Checked<Approval> {
        Approval::try_from_slice(self.approval).or(Err(BursarError::InvalidArguments))
    }
}

const APPROVAL_BYTES: usize = size_of::<Approval>();

impl core::ops::Deref for Args<'_> {
    type Target = Fixed;

    #[inline(always)]
    fn deref(&self) -> &Fixed {
        self.fixed
    }
}
