;; A script is modules, and assertions about them.
(module
  (func (export "rem") (param i32 i32) (result i32) (i32.rem_u (local.get 0) (local.get 1))))
(assert_return (invoke "rem" (i32.const 84) (i32.const 18)) (i32.const 12))
(assert_trap (invoke "rem" (i32.const 84) (i32.const 0)) "integer divide by zero")
