"""Take a tree apart into weighted terms, measure them, and put them together again."""

import math
from typing import Any

import numba

from parsimon_plugins.sums.kernels import layout as role
from parsimon_plugins.sums.kernels.layout import (
    ALL_FACTS,
    GRAMMAR,
    ONE_RULES,
    ONE_TERM,
    WORK,
)
from parsimon_plugins.sums.kernels.safety import SIGNED, UNSAFE, safety
from parsimon_plugins.trees.genome import CONSTANT, VARIABLE
from parsimon_plugins.trees.kernels.jit import (
    INT,
    INTEGERS,
    NODES,
    REAL,
    REALS,
    TREES,
    helper,
    kernel,
    routine,
)
from parsimon_plugins.trees.kernels.shape import copy_nodes

JOINT = 3  # the nodes of `+ weight*`
WILD = math.log(100)  # a swing of this many spans is as good as a pole
IDLE_PRICE = 0.02  # for each node of a term, so that those that do not print cannot pile up


@helper()
def _first(nodes: Any, root: int) -> int:
    """Where the subtree at `root` starts."""
    missing = nodes[root].arity
    while missing:
        root -= 1
        missing += nodes[root].arity - 1
    return root


@routine(NODES, INT, GRAMMAR, WORK)
def split(nodes: Any, root: int, grammar: Any, work: Any) -> int:
    """Set the places and weights of `work.terms`, in order, and return their number.

    Constants are left out, and so are terms for which there is no room.
    """
    pending, count, top = work.pending, 0, 1
    pending[0, 0], pending[0, 1] = root, 1.0
    while top and count < len(work.terms) - 1:
        top -= 1
        root, weight = int(pending[top, 0]), pending[top, 1]
        kind = grammar.symbols[nodes[root].symbol].role
        left = _first(nodes, root - 1) - 1 if nodes[root].arity == 2 else root
        product = kind == role.PRODUCT or kind == role.SCALING
        if (kind == role.SUM or kind == role.DIFFERENCE) and top + 2 <= len(pending):
            pending[top, 0], pending[top, 1] = root - 1, weight if kind == role.SUM else -weight
            pending[top + 1, 0], pending[top + 1, 1] = left, weight
            top += 2
        elif product and CONSTANT in (nodes[left].symbol, nodes[root - 1].symbol):
            number, rest = (left, root - 1) if nodes[left].symbol == CONSTANT else (root - 1, left)
            pending[top, 0], pending[top, 1] = rest, weight * nodes[number].value
            top += 1
        elif nodes[root].symbol != CONSTANT:
            term = work.terms[count]
            term.start, term.stop, term.weight = _first(nodes, root), root + 1, weight
            count += 1
    return count


@helper()
def _printed(facts: Any) -> int:
    return facts.bare + 2 * facts.scaled if facts.variables else 1


@helper()
def _combine(symbol: Any, a: Any, b: Any, whole: Any, facts: Any) -> None:
    """A function's facts from its arguments'. Of two leaves that do one job, one stays free."""
    kind = symbol.role
    if kind == role.SUM or kind == role.DIFFERENCE:
        whole.scaled = (a.scaled or not a.variables) and (b.scaled or not b.variables)
        whole.bare = _printed(a) + _printed(b) + 1 - 2 * whole.scaled
        whole.carrier = (a.carrier if a.variables else b.carrier) if whole.scaled else -1
    elif kind == role.PRODUCT or kind == role.SCALING or kind == role.QUOTIENT:
        whole.bare = (a.bare + 1) * (a.variables > 0) + (b.bare + 1) * (b.variables > 0) - 1
        whole.scaled, whole.carrier = a.scaled or b.scaled, max(a.carrier, b.carrier)
        if min(a.carrier, b.carrier) >= 0:
            facts[min(a.carrier, b.carrier)].free = False
    elif kind == role.HOMOGENEOUS:
        whole.bare, whole.scaled, whole.carrier = a.bare + symbol.cost, a.scaled, a.carrier
    else:
        whole.bare = symbol.cost + symbol.left * _printed(a) + symbol.right * _printed(b)
        whole.scaled, whole.carrier = not whole.variables, -1


@routine(NODES, ONE_TERM, GRAMMAR, ALL_FACTS)
def describe(nodes: Any, term: Any, grammar: Any, facts: Any) -> bool:
    """Set a term's size, price and number of free leaves. False if the rules forbid it.

    The size is that of the simplified term with its weight and sign, or a little more.
    """
    rules, n, functions = grammar.rules[0], term.stop - term.start, 0
    if n > rules.length:
        return False
    for i in range(n):
        node, whole = nodes[term.start + i], facts[i]
        symbol = grammar.symbols[node.symbol]
        whole.free = node.arity == 0
        if whole.free:
            whole.first, whole.carrier, whole.depth, whole.nesting = i, i, 1, 0
            whole.bare, whole.scaled, whole.variables = 1, True, node.symbol == VARIABLE
            if whole.variables:
                whole.bare += 2 * (grammar.boxes[2, node.column, 0] != 0)
            continue
        b = facts[i - 1]
        a = facts[b.first - 1] if node.arity == 2 else b
        if symbol.role == role.SCALING and a.variables and b.variables:
            return False
        whole.first, whole.variables = a.first, a.variables + b.variables * (node.arity == 2)
        whole.depth = 1 + max(a.depth, b.depth)
        whole.nesting = symbol.nests + max(a.nesting, b.nesting)
        functions += symbol.nests
        _combine(symbol, a, b, whole, facts)
    whole = facts[n - 1]
    if grammar.symbols[nodes[term.stop - 1].symbol].role == role.LOGARITHM and facts[n - 2].scaled:
        whole.bare, whole.carrier = whole.bare - 2, facts[n - 2].carrier  # it joins the intercept
    if whole.carrier >= 0:
        facts[whole.carrier].free = False
    term.size, term.free = whole.bare + JOINT, 0
    for i in range(n):
        term.free += facts[i].free
    term.price = rules.node * term.size + rules.variable * whole.variables
    term.price += rules.function * functions + rules.bend * (n > 1) + IDLE_PRICE * n
    return whole.variables > 0 and whole.depth <= rules.depth and whole.nesting <= rules.nesting


@helper()
def is_safe(nodes: Any, term: Any, grammar: Any, work: Any) -> bool:
    """Set a described term's safety, and add what a risk costs to its price."""
    term.safety = safety(nodes, term.start, term.stop, grammar, work.ranges)
    term.price += grammar.rules[0].risk * (term.safety == SIGNED)
    term.reach = work.ranges[0, 1] - work.ranges[0, 0]
    return term.safety != UNSAFE


@helper()
def hazard(term: Any, weight: float, rules: Any) -> float:
    """The further price of a term that could swing far beyond the target's span."""
    excess = math.log1p((weight * term.reach / rules.span) ** 2) / 2
    return rules.hazard * (excess + 6 * max(excess - WILD, 0.0) ** 2)


@routine(NODES, INT, GRAMMAR, WORK)
def load(nodes: Any, root: int, grammar: Any, work: Any) -> int:
    """Copy a tree's allowed terms to `work.nodes` and `work.terms`, and return their number."""
    count = end = 0
    for j in range(split(nodes, root, grammar, work)):
        term = work.terms[j]
        if describe(nodes, term, grammar, work.facts) and is_safe(nodes, term, grammar, work):
            start, end = end, copy_nodes(nodes, term.start, term.stop, work.nodes, end)
            term.start, term.stop = start, end
            work.terms[count] = term
            count += 1
    return count


@helper()
def remove(terms: Any, count: int, index: int) -> int:
    for j in range(index, count - 1):
        terms[j] = terms[j + 1]
    return count - 1


@helper()
def _append(nodes: Any, end: int, symbol: int, value: float) -> int:
    node = nodes[end]
    node.symbol, node.arity, node.column, node.value = symbol, 2 * (symbol != CONSTANT), 0, value
    return end + 1


@routine(WORK, INT, REAL, ONE_RULES, NODES, INT)
def assemble(work: Any, count: int, intercept: float, rules: Any, nodes: Any, start: int) -> int:
    """Write the sum of the first `count` terms at `nodes[start]`, and return its length."""
    end = _append(nodes, start, CONSTANT, intercept)
    for j in range(count):
        term = work.terms[j]
        end = _append(nodes, end, CONSTANT, term.weight)
        end = copy_nodes(work.nodes, term.start, term.stop, nodes, end)
        end = _append(nodes, _append(nodes, end, rules.multiply, 0.0), rules.add, 0.0)
    return end - start


@kernel(*TREES, GRAMMAR, WORK, numba.int64[:, :, ::1], INTEGERS, INTEGERS, REALS)
def survey(
    nodes: Any, start: Any, length: Any, grammar: Any, work: Any,
    places: Any, counts: Any, sizes: Any, prices: Any,
) -> None:  # fmt: skip
    """Each tree's allowed terms as `places[:, tree, term]` (starts, then lengths), with totals."""
    for k in range(len(start)):
        counts[k], sizes[k], prices[k] = 0, 1, 0.0
        for j in range(split(nodes, start[k] + length[k] - 1, grammar, work)):
            term = work.terms[j]
            if describe(nodes, term, grammar, work.facts) and is_safe(nodes, term, grammar, work):
                places[0, k, counts[k]] = term.start
                places[1, k, counts[k]] = term.stop - term.start
                counts[k] += 1
                sizes[k] += term.size
                prices[k] += term.price
