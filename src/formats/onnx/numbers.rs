//! The numbers of the fields that are located or patched, and so do not pass through prost.

pub mod model {
    pub const IR_VERSION: u32 = 1;
    pub const GRAPH: u32 = 7;
    pub const OPSET: u32 = 8;
    pub const TRAINING: u32 = 20;
    pub const FUNCTION: u32 = 25;
}

pub mod opset {
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub const DOMAIN: u32 = 1;
    pub const VERSION: u32 = 2;
}

pub mod graph {
    pub const NODE: u32 = 1;
    pub const NAME: u32 = 2;
    pub const INITIALIZER: u32 = 5;
    pub const INPUT: u32 = 11;
    pub const OUTPUT: u32 = 12;
    pub const VALUE_INFO: u32 = 13;
    pub const ANNOTATION: u32 = 14;
    pub const SPARSE_INITIALIZER: u32 = 15;
}

pub mod function {
    pub const NAME: u32 = 1;
    pub const INPUT: u32 = 4;
    pub const OUTPUT: u32 = 5;
    pub const PARAMETER: u32 = 6;
    pub const NODE: u32 = 7;
    pub const OPSET: u32 = 9;
    pub const DEFAULT: u32 = 11;
    pub const VALUE_INFO: u32 = 12;
}

pub mod node {
    pub const INPUT: u32 = 1;
    pub const OUTPUT: u32 = 2;
    pub const NAME: u32 = 3;
    pub const OP_TYPE: u32 = 4;
    pub const ATTRIBUTE: u32 = 5;
    pub const DOC: u32 = 6;
    pub const DOMAIN: u32 = 7;
    pub const OVERLOAD: u32 = 8;
    pub const METADATA: u32 = 9;
    pub const DEVICES: u32 = 10;
}

pub mod attribute {
    pub const NAME: u32 = 1;
    pub const FLOAT: u32 = 2;
    pub const INT: u32 = 3;
    pub const STRING: u32 = 4;
    pub const TENSOR: u32 = 5;
    pub const GRAPH: u32 = 6;
    pub const FLOATS: u32 = 7;
    pub const INTS: u32 = 8;
    pub const STRINGS: u32 = 9;
    pub const TENSORS: u32 = 10;
    pub const GRAPHS: u32 = 11;
    pub const TYPE: u32 = 14;
    pub const TYPES: u32 = 15;
    pub const KIND: u32 = 20;
    pub const REFERENCE: u32 = 21;
    pub const SPARSE: u32 = 22;
    pub const SPARSES: u32 = 23;

    /// The field that holds the value, for each number of `AttributeProto.AttributeType` from 1 on.
    pub const OF_KIND: [u32; 14] = [
        FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS, TENSORS, GRAPHS, SPARSE, SPARSES,
        TYPE, TYPES,
    ];
}

pub mod tensor {
    pub const DIMS: u32 = 1;
    pub const DATA_TYPE: u32 = 2;
    pub const FLOAT_DATA: u32 = 4;
    pub const INT32_DATA: u32 = 5;
    pub const STRING_DATA: u32 = 6;
    pub const INT64_DATA: u32 = 7;
    pub const NAME: u32 = 8;
    pub const RAW_DATA: u32 = 9;
    pub const DOUBLE_DATA: u32 = 10;
    pub const UINT64_DATA: u32 = 11;
    pub const EXTERNAL_DATA: u32 = 13;
    pub const DATA_LOCATION: u32 = 14;

    pub const PAYLOADS: [u32; 7] = [
        FLOAT_DATA,
        INT32_DATA,
        STRING_DATA,
        INT64_DATA,
        RAW_DATA,
        DOUBLE_DATA,
        UINT64_DATA,
    ];
    /// The value of `data_location` for a tensor in another file.
    pub const IS_EXTERNAL: i32 = 1;
}

pub mod value_info {
    pub const NAME: u32 = 1;
    pub const TYPE: u32 = 2;
}

/// Which weights hold the scale and the zero point of a value.
pub mod annotation {
    pub const VALUE: u32 = 1;
    pub const PARAMETER: u32 = 2;
    /// Within a parameter.
    pub const WEIGHT: u32 = 2;
}

pub mod entry {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}

/// Within a node's configuration of devices.
pub mod sharding {
    pub const SPECIFICATION: u32 = 2;
    /// Within a specification.
    pub const VALUE: u32 = 1;
}

pub mod training {
    pub const ALGORITHM: u32 = 2;
    pub const INITIAL_BINDING: u32 = 3;
    pub const UPDATE_BINDING: u32 = 4;
}
