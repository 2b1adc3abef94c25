//! Finds each name's variable, and whether a closure captures it, before any code is made.

use std::cell::Cell;

use hashbrown::HashMap;
use oxc_ast::{AstKind, ast};
use oxc_ast_visit::Visit;
use oxc_span::Span;
use oxc_syntax::scope::{ScopeFlags, ScopeId};

/// The variable that holds the cell in which a sloppy function's parameters are also its `arguments`.
pub const PARAMETER_CELL: &str = "<parameters>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Var,
    Parameter(u32),
    /// A function in a block, or what `catch` binds. It has a value from the start.
    Bound,
    Let,
    Const,
    /// A function expression's own name.
    Callee,
    Arguments,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub scope: usize,
    /// A use of a `let` or `const` after this position needs no check, if it is in the same function.
    pub ready_at: u32,
    pub is_checked: bool,
    /// Its index in its scope's cell, if it is captured.
    pub cell: Option<u32>,
    /// Where it is assigned, in order.
    pub writes: Vec<u32>,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<usize>,
    /// The scope of the function or script that it is in.
    pub function: usize,
    pub is_strict: bool,
    /// A `switch` may jump over a declaration.
    is_switch: bool,
    names: HashMap<&'a str, usize>,
    pub variables: Vec<usize>,
    /// How many of them are captured.
    pub cells: u32,
    /// The declarations to hoist.
    pub functions: Vec<&'a ast::Function<'a>>,
    /// Those in a function's blocks, which in sloppy code are `var`s too.
    nested_functions: Vec<(usize, &'a str)>,
    pub uses_callee: bool,
    /// The properties that a function gives `this`.
    pub fields: Vec<&'a str>,
}

/// The script's scope is the first. Its variables are globals.
#[derive(Default)]
pub struct Scopes<'a> {
    pub all: Vec<Scope<'a>>,
    pub variables: Vec<Variable<'a>>,
    by_id: HashMap<ScopeId, usize>,
    current: usize,
    /// Each use of a name: its scope, its position, and whether it is an assignment.
    uses: Vec<(usize, &'a str, u32, bool)>,
    /// The node that the next scope belongs to.
    opening: Option<AstKind<'a>>,
}

pub fn bound_name<'a>(pattern: &ast::BindingPattern<'a>) -> &'a str {
    pattern.get_identifier_name().map_or("", |name| name.as_str())
}

impl<'a> Scopes<'a> {
    pub fn of(script: &'a ast::Program<'a>) -> Scopes<'a> {
        let mut scopes = Scopes::default();
        scopes.visit_program(script);
        for function in 0..scopes.all.len() {
            for (block, name) in std::mem::take(&mut scopes.all[function].nested_functions) {
                if scopes.may_hoist(block, name) {
                    scopes.declare(function, name, Kind::Var, 0);
                }
            }
        }
        let mut uses = std::mem::take(&mut scopes.uses);
        uses.sort_by_key(|&(_, name, at, _)| (name != "arguments", at));
        uses.into_iter().for_each(|(scope, name, at, is_write)| scopes.note_use(scope, name, at, is_write));
        scopes
    }

    pub fn index(&self, id: &Cell<Option<ScopeId>>) -> usize {
        id.get().map_or(0, |id| self.by_id[&id])
    }

    /// `scope` and those around it.
    pub fn outward(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.all[scope].parent)
    }

    pub fn own(&self, scope: usize, name: &str) -> Option<usize> {
        self.all[scope].names.get(name).copied()
    }

    pub fn resolve(&self, scope: usize, name: &str) -> Option<usize> {
        self.outward(scope).find_map(|scope| self.own(scope, name))
    }

    /// Whether a function that `block` declares is also a `var`.
    pub fn may_hoist(&self, block: usize, name: &str) -> bool {
        let Scope { function, is_strict, .. } = self.all[block];
        let outer = self.outward(block).skip(1).take_while(|&scope| self.all[scope].function == function);
        let mut rivals = outer.filter_map(|scope| self.own(scope, name)).map(|rival| self.variables[rival].kind);
        block != function
            && !is_strict
            && !rivals.any(|kind| matches!(kind, Kind::Let | Kind::Const | Kind::Parameter(_)))
    }

    /// The variable with the cell that holds `variable`, and its index there, if it is also an element of `arguments`.
    pub fn as_argument(&self, variable: usize) -> Option<(usize, u32)> {
        let Variable { kind: Kind::Parameter(index), scope, .. } = self.variables[variable] else { return None };
        Some((self.own(scope, PARAMETER_CELL)?, index))
    }

    /// Whether a use at `at` in `scope` may come before the variable has a value.
    pub fn may_be_early(&self, variable: usize, scope: usize, at: u32) -> bool {
        let Variable { kind, scope: home, ready_at, .. } = self.variables[variable];
        let is_elsewhere = self.all[scope].function != self.all[home].function;
        matches!(kind, Kind::Let | Kind::Const) && (is_elsewhere || at < ready_at || self.all[home].is_switch)
    }

    fn declare(&mut self, scope: usize, name: &'a str, kind: Kind, ready_at: u32) {
        match self.own(scope, name).map(|known| &mut self.variables[known]) {
            Some(known) if known.kind == Kind::Callee || kind != Kind::Var => {
                (known.kind, known.ready_at) = (kind, ready_at)
            }
            Some(_) => {}
            None => {
                self.all[scope].names.insert(name, self.variables.len());
                self.all[scope].variables.push(self.variables.len());
                self.variables.push(Variable {
                    name,
                    kind,
                    scope,
                    ready_at,
                    is_checked: false,
                    cell: None,
                    writes: Vec::new(),
                });
            }
        }
    }

    fn note_use(&mut self, scope: usize, name: &'a str, at: u32, is_write: bool) {
        let function = self.all[scope].function;
        // A `var` of that name starts as the object.
        let hides = |variable: usize| {
            let Variable { kind, scope, .. } = self.variables[variable];
            self.all[scope].function == function && !matches!(kind, Kind::Var | Kind::Callee)
        };
        if name == "arguments" && function != 0 && !self.resolve(scope, name).is_some_and(hides) {
            let has_parameters =
                self.all[function].variables.iter().any(|&v| matches!(self.variables[v].kind, Kind::Parameter(_)));
            self.declare(function, name, Kind::Arguments, 0);
            if has_parameters && !self.all[function].is_strict {
                self.declare(function, PARAMETER_CELL, Kind::Var, 0);
            }
        }
        let Some(named) = self.resolve(scope, name) else { return };
        self.variables[named].is_checked |= self.may_be_early(named, scope, at);
        let stored = self.as_argument(named).map_or(named, |(cell, _)| cell);
        let variable = &mut self.variables[stored];
        variable.writes.extend(is_write.then_some(at));
        let home = &mut self.all[variable.scope];
        if home.function != function && variable.scope != 0 && variable.cell.is_none() {
            variable.cell = Some(home.cells);
            home.cells += 1;
        }
    }

    fn open_function(&mut self, function: &'a ast::Function<'a>) {
        if let (Some(name), false) = (&function.id, function.is_declaration()) {
            self.declare(self.current, name.name.as_str(), Kind::Callee, 0);
        }
        for (index, parameter) in (0..).zip(&function.params.items) {
            self.declare(self.current, bound_name(&parameter.pattern), Kind::Parameter(index), 0);
        }
    }

    fn declare_function(&mut self, function: &'a ast::Function<'a>, name: &'a str) {
        let (block, outer) = (self.current, self.all[self.current].function);
        self.declare(block, name, if block == outer { Kind::Var } else { Kind::Bound }, 0);
        self.all[block].functions.push(function);
        self.all[outer].nested_functions.push((block, name));
    }
}

impl<'a> Visit<'a> for Scopes<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let (scope, function) = (self.current, self.all.get(self.current).map_or(0, |scope| scope.function));
        let mut assigned = |name: &'a str, Span { start, .. }| self.uses.push((scope, name, start, true));
        match node {
            AstKind::IdentifierReference(name) => self.uses.push((scope, name.name.as_str(), name.span.start, false)),
            AstKind::UpdateExpression(update) => {
                update.argument.get_identifier_name().into_iter().for_each(|name| assigned(name, update.span));
            }
            AstKind::AssignmentExpression(assignment) => match &assignment.left {
                ast::AssignmentTarget::AssignmentTargetIdentifier(name) => {
                    assigned(name.name.as_str(), assignment.span)
                }
                ast::AssignmentTarget::StaticMemberExpression(member)
                    if matches!(member.object, ast::Expression::ThisExpression(_)) =>
                {
                    let (fields, name) = (&mut self.all[function].fields, member.property.name.as_str());
                    if fields.len() < 64 && !fields.contains(&name) {
                        fields.push(name);
                    }
                }
                _ => {}
            },
            AstKind::StaticMemberExpression(member) if member.property.name == "callee" => {
                self.all[function].uses_callee = !self.all[function].is_strict;
            }
            AstKind::VariableDeclarator(declarator) => {
                let (home, kind) = match declarator.kind {
                    ast::VariableDeclarationKind::Var => (function, Kind::Var),
                    ast::VariableDeclarationKind::Let => (scope, Kind::Let),
                    _ => (scope, Kind::Const),
                };
                self.declare(home, bound_name(&declarator.id), kind, declarator.span.end);
            }
            AstKind::CatchParameter(parameter) => self.declare(scope, bound_name(&parameter.pattern), Kind::Bound, 0),
            AstKind::Function(declaration @ ast::Function { id: Some(name), .. }) if declaration.is_declaration() => {
                self.declare_function(declaration, name.name.as_str());
            }
            _ => {}
        }
        self.opening = Some(node);
    }

    fn enter_scope(&mut self, flags: ScopeFlags, id: &Cell<Option<ScopeId>>) {
        let (index, outer) = (self.all.len(), self.all.get(self.current));
        self.all.push(Scope {
            parent: outer.map(|_| self.current),
            function: outer.filter(|_| !flags.is_function()).map_or(index, |outer| outer.function),
            is_strict: flags.is_strict_mode() || outer.is_some_and(|outer| outer.is_strict),
            ..Scope::default()
        });
        self.by_id.extend(id.get().map(|id| (id, index)));
        self.current = index;
        if let Some(AstKind::Function(function)) = self.opening.take().filter(|_| flags.is_function()) {
            self.open_function(function);
        }
    }

    fn leave_scope(&mut self) {
        self.current = self.all[self.current].parent.unwrap_or(0);
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::SwitchStatement(switch) = node {
            let scope = self.index(&switch.scope_id);
            self.all[scope].is_switch = true;
        }
    }
}
