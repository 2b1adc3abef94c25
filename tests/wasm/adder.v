// Two ways to add, which Yosys synthesises to gates and proves to be the same.
module direct(input [5:0] a, b, output [6:0] sum);
    assign sum = a + b;
endmodule

module by_parts(input [5:0] a, b, output [6:0] sum);
    assign sum = (a ^ b) + {a & b, 1'b0};
endmodule
