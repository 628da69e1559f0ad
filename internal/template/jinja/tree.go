package jinja

// expr is an expression and its line. Its node is one of the types below.
type expr struct {
	line int
	node any
}

type (
	literal  struct{ value any }
	variable struct{ name string }
	listExpr struct {
		kind  listKind
		items []*expr
	}
	dictExpr struct{ keys, values []*expr }
	attrExpr struct {
		of   *expr
		name string
	}
	itemExpr  struct{ of, key *expr }
	sliceExpr struct {
		of     *expr
		bounds [3]*expr
	}
	unaryExpr struct {
		op string
		of *expr
	}
	binaryExpr struct {
		op          string
		left, right *expr
		// constantBase is set for a ** whose base is a constant and whose exponent is not.
		constantBase bool
	}
	compareExpr struct {
		first    *expr
		ops      []string
		operands []*expr
	}
	// ifExpr has no otherwise when it has no else.
	ifExpr   struct{ then, condition, otherwise *expr }
	callExpr struct {
		callee *expr
		args   argumentExprs
	}
	// filterExpr applies a filter or a test.
	filterExpr struct {
		of     *expr
		filter *builtin
		args   argumentExprs
	}
	// captureExpr is the text of a block, as in {% set x %}…{% endset %}.
	captureExpr struct{ body block }
	macroExpr   struct {
		name     string
		params   []string
		defaults []*expr // nil for a parameter that has none
		body     block
		// These say which of the special names the body reads.
		varargs, kwargs, caller bool
	}
)

type argumentExprs struct {
	positional []*expr
	names      []string
	named      []*expr
	// spread is *list, and spreadNamed is **map.
	spread, spreadNamed *expr
}

// statement is a piece of a template and its line. Its node is one of the types below.
type statement struct {
	line int
	node any
}

type (
	textStatement  struct{ text string }
	printStatement struct{ value *expr }
	doStatement    struct{ value *expr }
	setStatement   struct {
		target target
		value  *expr
	}
	ifStatement struct {
		condition       *expr
		then, otherwise []statement
	}
	forStatement struct {
		target          target
		over, condition *expr
		recursive       bool
		body, otherwise block
	}
	withStatement struct {
		bindings []setStatement
		body     block
	}
	autoescapeStatement struct {
		enabled *expr
		body    block
	}
	// jump is break or continue.
	jump int
)

const (
	noJump jump = iota
	breakLoop
	continueLoop
)

// target is what a value is assigned to: a name, name.attribute, or several parts.
type target struct {
	name, attribute string
	parts           []target
}

// block is a list of statements with variables of its own.
type block struct {
	statements []statement
	frame      *frame
}

// frame records the names that a block mentions. Jinja treats a name as local to a block if the block's text sets it
// before reading it. A loop or a macro above that {% set %} therefore does not see the case's field of that name.
type frame struct {
	outer     *frame
	mentioned map[string]bool
	// locals holds the names whose first mention sets them, outside any {% if %}.
	locals []string
	// branches counts the open {% if %} tags.
	branches int
}

func (f *frame) mentions(name string) bool {
	return f != nil && (f.mentioned[name] || f.outer.mentions(name))
}
