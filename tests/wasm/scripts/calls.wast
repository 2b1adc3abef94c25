;; Values beyond the registers, in tail calls that never stop between two instances.

(module $wide
  (type $narrow (func (param i32) (result i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64)))
  (table (export "table") 1 funcref)
  (func (export "wide") (param $count i32) (param i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64) (result i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64)
    (if (local.get $count)
      (then (return_call_indirect (type $narrow) (i32.sub (local.get $count) (i32.const 1)) (i32.const 0))))
    (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (local.get 6) (local.get 7) (local.get 8) (local.get 9) (local.get 10)
    (local.get 11) (local.get 12) (local.get 13) (local.get 14) (local.get 15) (local.get 16) (local.get 17) (local.get 18) (local.get 19) (local.get 20)))
(register "wide" $wide)

(module
  (import "wide" "table" (table 1 funcref))
  (import "wide" "wide" (func $wide (param i32 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64) (result i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64)))
  (elem (i32.const 0) $narrow)
  (func $narrow (export "narrow") (param i32) (result i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64 i32 i64 f32 f64)
    (return_call $wide (local.get 0)
      (i32.const 0) (i64.const 1) (f32.const 2) (f64.const 3)
      (i32.const 4) (i64.const 5) (f32.const 6) (f64.const 7)
      (i32.const 8) (i64.const 9) (f32.const 10) (f64.const 11)
      (i32.const 12) (i64.const 13) (f32.const 14) (f64.const 15)
      (i32.const 16) (i64.const 17) (f32.const nan:0x200000) (f64.const 19))))

(assert_return (invoke "narrow" (i32.const 1000000))
  (i32.const 0) (i64.const 1) (f32.const 2) (f64.const 3)
  (i32.const 4) (i64.const 5) (f32.const 6) (f64.const 7)
  (i32.const 8) (i64.const 9) (f32.const 10) (f64.const 11)
  (i32.const 12) (i64.const 13) (f32.const 14) (f64.const 15)
  (i32.const 16) (i64.const 17) (f32.const nan:0x200000) (f64.const 19))
