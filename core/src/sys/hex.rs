//! Lower-case hex digits, sixteen bytes at a time.

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn digits(bytes: [u8; 16]) -> [u8; 32] {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    // SAFETY: every x86-64 CPU has SSE2, and any bits are valid both as bytes and as a vector.
    unsafe {
        let (bytes, nibble) = (transmute::<[u8; 16], __m128i>(bytes), _mm_set1_epi8(0xf));
        let (high, low) = (_mm_and_si128(_mm_srli_epi16::<4>(bytes), nibble), _mm_and_si128(bytes, nibble));
        let ascii = |nibbles| {
            let letters = _mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9));
            let gap = _mm_and_si128(letters, _mm_set1_epi8((b'a' - b'0' - 10) as i8));
            _mm_add_epi8(_mm_add_epi8(nibbles, _mm_set1_epi8(b'0' as i8)), gap)
        };
        transmute([ascii(_mm_unpacklo_epi8(high, low)), ascii(_mm_unpackhi_epi8(high, low))])
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline]
pub(crate) fn digits(bytes: [u8; 16]) -> [u8; 32] {
    let mut digits = [0; 32];
    uuid::Uuid::from_bytes(bytes).simple().encode_lower(&mut digits);
    digits
}
