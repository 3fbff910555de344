//! Unsigned integers that stand for any element of their width while it is being moved.

use std::array::from_fn;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{u16x8, u32x8, u64x8};

/// The elements that are shuffled at once.
pub(super) const PIECE: usize = 8;
type Piece<T> = [T; PIECE];

/// Calls a function with the [`Word`] that is as wide as a storage.
macro_rules! by_width {
    ($storage:expr, $function:ident($($argument:expr),*)) => {
        match $storage.width() {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            8 => $function::<u64>($($argument),*),
            _ => $function::<[u64; 2]>($($argument),*),
        }
    };
}

pub(super) use by_width;

pub(super) trait Word: Pod {
    #[inline(always)]
    fn reversed<S: Simd>(_: S, piece: Piece<Self>) -> Piece<Self> {
        from_fn(|index| piece[PIECE - 1 - index])
    }

    /// Every other element of `low`, and then of `high`.
    #[inline(always)]
    fn evens<S: Simd>(_: S, low: Piece<Self>, high: Piece<Self>) -> Piece<Self> {
        from_fn(|index| [low, high].as_flattened()[2 * index])
    }

    #[inline(always)]
    fn transposed<S: Simd>(_: S, tile: Piece<Piece<Self>>) -> Piece<Piece<Self>> {
        from_fn(|row| from_fn(|column| tile[column][row]))
    }
}

// There are no vectors of these.
impl Word for u8 {}
impl Word for [u64; 2] {}

macro_rules! vector_words {
    ($($word:ident $vector:ident),*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn reversed<S: Simd>(simd: S, piece: Piece<Self>) -> Piece<Self> {
                $vector::load_array(simd, piece).reverse().to_array()
            }

            #[inline(always)]
            fn evens<S: Simd>(simd: S, low: Piece<Self>, high: Piece<Self>) -> Piece<Self> {
                $vector::load_array(simd, low).unzip_low(high).to_array()
            }

            #[inline(always)]
            fn transposed<S: Simd>(simd: S, mut tile: Piece<Piece<Self>>) -> Piece<Piece<Self>> {
                for _ in 0..PIECE.ilog2() {
                    let rows = tile;
                    for index in 0..PIECE / 2 {
                        let (low, high) = $vector::load_array(simd, rows[index]).interleave(rows[index + PIECE / 2]);
                        (tile[2 * index], tile[2 * index + 1]) = (low.to_array(), high.to_array());
                    }
                }
                tile
            }
        }
    )*};
}

vector_words!(u16 u16x8, u32 u32x8, u64 u64x8);
