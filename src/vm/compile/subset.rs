//! Refuses, by name, the syntax that the VM does not run. The rest of the compiler takes it to be absent.

use oxc_ast::{AstKind, ast};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;
use oxc_syntax::operator::{AssignmentOperator, BinaryOperator, LogicalOperator};

use super::Refusal;

pub fn check(script: &ast::Program<'_>) -> Result<(), Refusal> {
    let mut checker = Checker(None);
    checker.visit_program(script);
    checker.0.map_or(Ok(()), Err)
}

struct Checker(Option<Refusal>);

impl<'a> Visit<'a> for Checker {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if let (None, Some(name)) = (&self.0, unsupported(node)) {
            self.0 = Some(Refusal { at: node.span().start, cause: format!("{name} not supported") });
        }
    }
}

fn is_named(expression: &ast::Expression<'_>, name: &str) -> bool {
    matches!(expression, ast::Expression::Identifier(identifier) if identifier.name == name)
}

fn unsupported(node: AstKind<'_>) -> Option<&'static str> {
    use AstKind::*;
    let callee = match node {
        CallExpression(call) => Some(&call.callee),
        NewExpression(call) => Some(&call.callee),
        _ => None,
    };
    let calls = |name| callee.is_some_and(|callee| is_named(callee, name));
    Some(match node {
        _ if calls("eval") => "`eval` is",
        RegExpLiteral(_) => "regular expressions are",
        WithStatement(_) => "`with` is",
        ObjectProperty(property) if property.kind != ast::PropertyKind::Init => "accessors (getters and setters) are",
        ObjectProperty(property) if property.computed => "computed property names are",
        ObjectProperty(property) if property.method => "method definitions are",
        ObjectProperty(property) if property.shorthand => "shorthand properties are",
        ArrowFunctionExpression(_) => "arrow functions are",
        Function(function) if function.generator => "generators are",
        Function(function) if function.r#async => "`async` functions are",
        AwaitExpression(_) => "`await` is",
        YieldExpression(_) => "`yield` is",
        Class(_) | Super(_) | PrivateIdentifier(_) => "classes are",
        TemplateLiteral(_) | TaggedTemplateExpression(_) => "template literals are",
        BigIntLiteral(_) => "BigInt is",
        SpreadElement(_) => "spread syntax is",
        BindingRestElement(_) => "rest parameters are",
        AssignmentPattern(_) => "default parameters are",
        ObjectPattern(_) | ArrayPattern(_) | ObjectAssignmentTarget(_) | ArrayAssignmentTarget(_) => "destructuring is",
        ForOfStatement(_) => "`for...of` is",
        ChainExpression(_) => "optional chaining (`?.`) is",
        MetaProperty(_) => "`new.target` and `import.meta` are",
        ImportDeclaration(_) | ImportExpression(_) => "modules (`import`) are",
        ExportAllDeclaration(_) | ExportDefaultDeclaration(_) | ExportNamedDeclaration(_) => "modules (`export`) are",
        VariableDeclaration(declaration) if declaration.kind.is_using() => "`using` is",
        CatchClause(clause) if clause.param.is_none() => "`catch` without a parameter is",
        LogicalExpression(logical) if logical.operator == LogicalOperator::Coalesce => "the `??` operator is",
        BinaryExpression(binary) if binary.operator == BinaryOperator::Exponential => "the `**` operator is",
        AssignmentExpression(assignment) if assignment.operator == AssignmentOperator::Exponential => {
            "the `**=` operator is"
        }
        AssignmentExpression(assignment) if assignment.operator.is_logical() => "logical assignment is",
        Decorator(_) => "decorators are",
        _ => return None,
    })
}
