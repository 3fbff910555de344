//! Values that are reached by their positions in memory, and how their taint goes along.

use surestep_ir::{Facts, IndexMap, Layout, Op, Operation, Shape, Storage};

use super::builder::Builder;
use super::tensor::{Tensor, squeezed, with_unit_axes};
use super::{Kind, Strided};
use crate::encoding::{Encoded, Encoding};

impl Builder {
    /// A value with the same elements, which nothing else shares. It is stored whole.
    pub(super) fn copy(&mut self, tensor: &Tensor) -> Tensor {
        // The real part of a real number is that number, at no cost.
        let (storage, operand) = (self.storage(tensor), tensor.operand_for(&tensor.shape));
        let kind = Kind::Apply(Operation::new(Op::Real, storage), [operand].into_iter().collect());
        let copy = self.push(kind, storage, &tensor.shape);
        self.value_mut(&copy).is_materialized = true;
        copy
    }

    /// The kind of the value that owns its memory.
    pub(super) fn owner_kind(&self, tensor: &Tensor) -> &Kind {
        &self.graph[self.graph.owner(tensor.operand.value)].kind
    }

    /// Whether its elements are fetched a window at a time.
    pub(super) fn is_streamed(&self, tensor: &Tensor) -> bool {
        match *self.owner_kind(tensor) {
            Kind::Input(position, _) => self.graph.inputs[position].is_streamed,
            Kind::Counter => true,
            _ => false,
        }
    }

    pub(super) fn is_part_of_complex_input(&self, tensor: &Tensor) -> bool {
        matches!(*self.owner_kind(tensor), Kind::Input(position, _) if self.graph.inputs[position].storage.is_complex())
    }

    /// The tensor, or a copy of its one element if that is a constant, which lies nowhere.
    pub(super) fn addressable(&mut self, tensor: &Tensor) -> Tensor {
        if !matches!(self.value(tensor).kind, Kind::Constant(_) | Kind::Parameter(_)) {
            return tensor.clone();
        }
        self.copy(&Tensor::whole(tensor.operand.value, &[])).broadcast(&tensor.shape)
    }

    /// Where the elements of a tensor lie or will lie, with a stride for each of its axes. This ignores its taint.
    pub(super) fn strided(&mut self, tensor: &Tensor) -> Strided {
        let tensor = self.addressable(tensor);
        let source = self.value(&tensor);
        let own = match &source.kind {
            &Kind::Input(position, _) => self.graph.inputs[position].layout.clone(),
            Kind::Alias(own) => own.layout(&source.shape),
            _ => Layout::row_major(&source.shape),
        };
        let Layout { strides, offset, .. } = own.viewed(&tensor.shape, &tensor.operand.map);
        Strided { value: self.graph.owner(tensor.operand.value), offset, strides }
    }

    /// Those elements, with this shape, as a value.
    pub(super) fn alias(&mut self, Strided { value, offset, strides }: Strided, shape: &[usize]) -> Tensor {
        let own: Shape = shape.iter().zip(&strides).map(|(&extent, &by)| if by == 0 { 1 } else { extent }).collect();
        let layout = Layout { shape: own.clone(), strides, offset }.viewed(&squeezed(&own), &with_unit_axes(&own));
        let kind = Kind::Alias(Strided { value, offset, strides: layout.strides.clone() });
        Tensor { shape: shape.into(), ..self.add_in_memory(kind, self.graph[value].storage, &own, &layout) }
    }

    /// An encoding that suits values with these facts.
    pub(super) fn encoding(&self, storage: Storage, facts: Facts) -> Encoding {
        if self.graph.follows_taint { Encoding::new(storage, facts, self.must_be_exact) } else { Encoding::PLAIN }
    }

    /// An encoding that suits all these tensors, which have one type.
    pub(super) fn encoding_of<'a>(&self, tensors: impl IntoIterator<Item = &'a Tensor>) -> Encoding {
        let mut values = tensors.into_iter().map(|tensor| self.value(tensor));
        let first = values.next().expect("there is a tensor");
        self.encoding(first.storage, values.fold(first.facts, |facts, value| facts.union(value.facts)))
    }

    pub(super) fn encode(&mut self, encoding: Encoding, tensor: &Tensor) -> Encoded<Tensor> {
        // Undoing a decoding finds the very memory again, so that it can be changed in place.
        match self.decoded.get(&tensor.operand.value) {
            Some((known, encoded)) if *known == encoding => {
                encoded.map(|own| own.view(tensor.shape.clone(), &tensor.operand.map))
            }
            _ => encoding.encode(self, tensor),
        }
    }

    pub(super) fn decode(&mut self, encoding: Encoding, encoded: Encoded<Tensor>) -> Tensor {
        let tensor = encoding.decode(self, encoded.clone());
        let shape = &self.value(&tensor).shape;
        if !encoding.needs_no_decoding() && *shape == squeezed(&tensor.shape) {
            let encoded = encoded.map(|own| own.with_shape(shape));
            self.decoded.insert(tensor.operand.value, (encoding, encoded));
        }
        tensor
    }

    /// Applies `rearrange`, which only moves elements and knows nothing of taint.
    pub(super) fn through_memory(
        &mut self,
        tensor: &Tensor,
        mut rearrange: impl FnMut(&mut Self, &Tensor) -> Option<Tensor>,
    ) -> Option<Tensor> {
        let encoding = self.encoding_of([tensor]);
        let Encoded { data, flag } = self.encode(encoding, tensor);
        let data = rearrange(self, &data)?;
        let flag = if let Some(flag) = flag { Some(rearrange(self, &flag)?) } else { None };
        Some(self.decode(encoding, Encoded { data, flag }))
    }

    /// An array of this shape that starts as `base`, if any, and into which pieces are stored. Each of the `loops` has
    /// pieces of one shape, with maps from that to the array's.
    pub(super) fn write(
        &mut self,
        base: Option<&Tensor>,
        shape: &[usize],
        loops: &[Vec<(IndexMap, Tensor)>],
    ) -> Tensor {
        let encoding = self.encoding_of(loops.iter().flatten().map(|(_, piece)| piece).chain(base));
        let (mut data_loops, mut flag_loops) = (Vec::new(), Vec::new());
        for pieces in loops {
            let (mut data, mut flags) = (Vec::new(), Vec::new());
            for (map, piece) in pieces {
                let mut encoded = self.encode(encoding, piece);
                // It may be made of the very elements that are about to change.
                if base.is_some() {
                    encoded = encoded.map(|own| self.set_aside(own));
                }
                data.push((map, encoded.data));
                flags.extend(encoded.flag.map(|flag| (map, flag)));
            }
            data_loops.push(data);
            flag_loops.push(flags);
        }
        let base = base.map(|base| self.encode(encoding, base));
        let data = self.write_plain(base.as_ref().map(|base| &base.data), shape, &data_loops);
        let base_flag = base.and_then(|base| base.flag);
        let flag = encoding.has_flag().then(|| self.write_plain(base_flag.as_ref(), shape, &flag_loops));
        self.decode(encoding, Encoded { data, flag })
    }

    /// The tensor in memory that no store in place can reach.
    pub(super) fn set_aside(&mut self, tensor: &Tensor) -> Tensor {
        if matches!(self.value(tensor).kind, Kind::Constant(_) | Kind::Parameter(_)) {
            return tensor.clone();
        }
        self.copy(&tensor.clone().unbroadcast()).broadcast(&tensor.shape)
    }

    fn write_plain(&mut self, base: Option<&Tensor>, shape: &[usize], loops: &[Vec<(&IndexMap, Tensor)>]) -> Tensor {
        let mut array = base.map(|base| self.copy(base));
        let to_squeezed = |map: &IndexMap, space: &[usize]| {
            let kept: IndexMap =
                map.iter().zip(shape).filter(|(_, extent)| **extent != 1).map(|(own, _)| *own).collect();
            kept.after(&with_unit_axes(space))
        };
        for pieces in loops {
            let (space, storage) = (&pieces[0].1.shape, self.storage(&pieces[0].1));
            let pieces =
                pieces.iter().map(|(map, piece)| (to_squeezed(map, space), piece.operand_for(space))).collect();
            let base = array.map(|array| array.operand.value);
            array = Some(self.push(Kind::Write { base, space: squeezed(space), pieces }, storage, shape));
        }
        array.expect("there is a loop")
    }
}
