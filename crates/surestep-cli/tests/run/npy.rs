//! Files as NumPy writes them, and others.

use crate::Folder;

#[test]
fn every_type_is_read_in_either_byte_order() {
    let cases: [(&str, &[u8], &str); 15] = [
        ("f8", &(-2.5_f64).to_le_bytes(), "[-2.5]\nfloat64"),
        ("f4", &0.1_f32.to_le_bytes(), "[0.1]\nfloat32"),
        ("f2", &[0x00, 0xc1], "[-2.5]\nfloat16"),
        ("V2", &[0x20, 0xc0], "[-2.5]\nbfloat16"),
        ("b1", &[2], "[True]\nbool, shape [1], 1 true"),
        ("i1", &[0x80], "[-128]\nint8, shape [1], from -128 to -128"),
        ("i2", &(-300_i16).to_le_bytes(), "[-300]\nint16"),
        ("i4", &i32::MIN.to_le_bytes(), "[-2147483648]\nint32"),
        ("i8", &(i64::MIN + 1).to_le_bytes(), "[-9223372036854775807]\nint64"),
        ("u1", &[255], "[255]\nuint8"),
        ("u2", &65_000_u16.to_le_bytes(), "[65000]\nuint16"),
        ("u4", &(u32::MAX - 1).to_le_bytes(), "[4294967294]\nuint32"),
        ("u8", &(u64::MAX - 1).to_le_bytes(), "[18446744073709551614]\nuint64"),
        ("c8", &[0.1_f32.to_le_bytes(), 2_f32.to_le_bytes()].concat(), "[(0.1+2.0j)]\ncomplex64"),
        ("c16", &[1.5_f64.to_le_bytes(), (-2_f64).to_le_bytes()].concat(), "[(1.5-2.0j)]\ncomplex128"),
    ];
    let folder = Folder::new();
    for (kind, little, expected) in cases {
        let big: Vec<_> =
            little.chunks(if kind == "c8" { 4 } else { 8 }).flat_map(|part| part.iter().rev()).copied().collect();
        folder.npy("one.npy", &format!("<{kind}"), false, "1,", little);
        folder.npy("many.npy", &format!(">{kind}"), false, "200000,", &big.repeat(200_000));
        let text = "y=where(all(many==one),one,False) one=one.npy many=many.npy --memory 1000000";
        let summary = folder.output(&format!("run -e {text}"));
        assert!(summary.starts_with(&format!("y = {expected}")), "{kind}: {summary}");
    }
}

#[test]
fn versions_and_axis_order_do_not_matter() {
    let folder = Folder::new();
    let header = b"{'descr': '>f8', 'fortran_order': True, 'shape': (2, 3), }\n";
    let data = [1.0, 4.0, 2.0, 5.0, 3.0, 6.0].map(f64::to_be_bytes);
    for (version, length_bytes) in [(1, 2), (2, 4), (3, 4)] {
        let length = &header.len().to_le_bytes()[..length_bytes];
        folder.write("f.npy", [b"\x93NUMPY", &[version, 0][..], length, header, data.as_flattened()].concat());
        folder.output("run -e y=x x=f.npy --out y=y.npy");
        assert_eq!(folder.load("y.npy"), (vec![2, 3], vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    }
    folder.npy("empty.npy", "<i2", true, "0, 3", &[]);
    folder.output("run -e y=1/x x=empty.npy --out y=y.npy");
    assert_eq!(folder.load::<f64>("y.npy"), (vec![0, 3], vec![]));
}

#[test]
fn headers_that_other_writers_produce_are_read() {
    let folder = Folder::new();
    let data = [1.0, 2.0, 4.0].map(f64::to_ne_bytes);
    for (kind, shape) in [("=f8", "3,"), ("f8", "3L,"), ("|f8", "1L, 3L"), ("d", "3, "), ("float64", "3,1,")] {
        folder.npy("other.npy", kind, false, shape, data.as_flattened());
        assert_eq!(folder.output("run -e sum(x) x=other.npy"), "result = 7.0\n", "{kind} {shape}");
    }
    let header = br#"{"shape":[3],u'fortran_order' : False,"descr":"f8"}"#;
    folder
        .write("other.npy", [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, data.as_flattened()].concat());
    assert_eq!(folder.output("run -e sum(x) x=other.npy"), "result = 7.0\n");
    folder.npy("saved_again.npy", "|V2", false, "", &0xc020_u16.to_ne_bytes());
    assert_eq!(folder.output("run -e x x=saved_again.npy"), "result = -2.5\n");
}

#[test]
fn narrowed_and_complex_outputs_read_back() {
    let folder = Folder::new();
    let outputs = "--out a=a.npy --out b=b.npy --out b=again.npy --out z=z.npy";
    folder.output(&format!("run -e a=x/10;b=a;z=x*1j x=x.npy {outputs} --narrow a=float32 --narrow b=bfloat16"));
    assert_eq!(folder.load("a.npy"), (vec![3], vec![0.1_f32, 0.2, 0.4]));
    assert_eq!(folder.contents()["b.npy"], folder.contents()["again.npy"]);
    assert_eq!(folder.output("run -e max(b)+sum(z) b=b.npy z=z.npy"), "result = (0.400390625+7.0j)\n");
    assert_eq!(
        folder.output("run -e a a=a.npy --narrow float32"),
        "result = [0.1, 0.2, 0.4]\nfloat32, shape [3], from 0.1 to 0.4\n"
    );
}

#[test]
fn integers_are_exact_and_checked() {
    let folder = Folder::new();
    folder.npy("t.npy", "<i8", false, "1,", &1_700_000_000_123_456_789_i64.to_le_bytes());
    folder.output("run -e y=t//n t=t.npy n=1000 --out y=y.npy");
    assert_eq!(folder.load("y.npy"), (vec![1], vec![1_700_000_000_123_456_i64]));
    assert_eq!(folder.output("run -e n+1 n=9007199254740993"), "result = 9007199254740994\n");
    folder.npy("b.npy", "|u1", false, "2,", &[1, 200]);
    folder.fails(1, "y=b+b b=b.npy", "uint8");
    folder.output("run -e y=b+b b=b.npy --out y=y.npy --nonfinite allow");
    assert_eq!(folder.load("y.npy"), (vec![2], vec![2_u8, 144]));
    folder.fails(1, "y=b[b] b=b.npy --nonfinite allow", "index 200 is out of range");
    folder.fails(2, "y=n n=9223372036854775808", "does not fit int64");
}

#[test]
fn a_small_memory_limit_changes_no_byte() {
    let folder = Folder::new();
    let data: Vec<_> = (0..700 * 900).flat_map(|index| f64::from(index).sin().to_le_bytes()).collect();
    folder.npy("c.npy", "<f8", false, "700, 900", &data);
    folder.npy("f.npy", "<f8", true, "700, 900", &data);
    let run = |options: &str| {
        let program = "y=c*f-mean(c,axis=0);s=sum(c*f);r=max(c+f,axis=1)";
        folder.output(&format!("run -e {program} c=c.npy f=f.npy --out y=y.npy --out s=s.npy --out r=r.npy {options}"));
        folder.contents()
    };
    assert!(run("--threads 1") == run("--threads 3 --memory 1500000"));
}

#[test]
fn other_files_are_refused_by_name() {
    let folder = Folder::new();
    let cases = [
        ("<f8", "3,", "truncated"),
        ("<f8", "4294967296, 4294967296, 2", "overflow"),
        ("<f8", &format!("{}{}", "(".repeat(80), ")".repeat(80)), "the length of an axis where it has \"(((("),
        ("<f8", "-1,", "the length of an axis where it has \"-1,"),
        ("<c32", "1,", "extended precision"),
        ("<f16", "1,", "extended precision"),
        ("l", "1,", "depends on the machine"),
        ("<x9", "1,", "unknown type (\"<x9\")"),
        ("<U1", "1,", "a string array"),
        ("|S3", "1,", "a string array"),
        ("|O", "1,", "an object array"),
        ("<M8[ns]", "1,", "times"),
        ("|V3", "1,", "raw bytes"),
    ];
    for (kind, shape, cause) in cases {
        folder.npy("bad.npy", kind, false, shape, &[0; 20]);
        folder.fails(2, "y=x x=bad.npy", cause);
    }
    let record = b"\x93NUMPY\x01\x00\x43\x00{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (0,), }\n";
    let cases: [(&[u8], _); 10] = [
        (record, "a record array"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "claims 4294967295 bytes"),
        (b"PK\x03\x04", ".npz"),
        (b"1,2,3\n", "not a .npy file"),
        (b"", "it is empty"),
        (b"\x93NUMPY\x04\x00\x02\x00{}", "version 4.0"),
        (b"\x93NUMPY\x02\x00\x02", "ends after 9 bytes"),
        (b"\x93NUMPY\x01\x00\x09\x00{}", "ends after 12 bytes"),
        (b"\x93NUMPY\x01\x00\x02\x00{}", "has no 'descr'"),
        (b"\x93NUMPY\x01\x00\x08\x00{'a': 1}", "or 'shape' where it has \"'a': 1}\""),
    ];
    for (bytes, cause) in cases {
        folder.write("bad.npy", bytes);
        folder.fails(2, "y=x x=bad.npy", cause);
    }
}
