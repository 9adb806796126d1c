# Tree turns Ripper's tree, whose shapes vary between versions, into the nodes that decode.go reads.
# Each method is named after one of Ripper's events.
class Tree
  # first and last are the indexes of tokens.
  Node = Struct.new(:type, :value, :flag, :children, :first, :last)

  def initialize(reader)
    @reader, @tokens = reader, reader.tokens
  end

  def body(sexp)
    return list([]) unless sexp
    return list([convert(sexp)]) if sexp.is_a?(Token)
    return sexp[0] == :bodystmt ? bodystmt(*sexp.drop(1)) : list([convert(sexp)]) if sexp[0].is_a?(Symbol)

    list(sexp.reject { |item| item.is_a?(Array) && item[0] == :void_stmt }.map { |item| convert(item) })
  end

  private

  def convert(sexp)
    return unless sexp
    return leaf(sexp) if sexp.is_a?(Token)
    return node("array", arguments(sexp)) unless sexp[0].is_a?(Symbol)

    outer, @here = @here, @reader.reached[sexp] || @here
    handler = "on_#{sexp[0]}"
    result = respond_to?(handler, true) ? send(handler, *sexp.drop(1)) : unsupported("Ruby's #{sexp[0].to_s.tr('_', ' ')}", sexp)
    result.first ||= result.last = @here
    @here = outer
    result
  end

  # A node spans its children, any other tokens that are given, and the other halves of their brackets.
  def node(type, children = [], value: nil, flag: nil, over: [])
    ends = (children + over).flat_map { |part| part.is_a?(Token) ? part.index : part.is_a?(Node) ? [part.first, part.last] : [] }.compact
    Node.new(type, value, flag || nil, children, ends.min, ends.max)
  end

  def list(items) ; node("list", items) end
  def unsupported(what, *sexps) ; node("unsupported", value: what, over: sexps.flatten.grep(Token)) end

  # opened widens a node to the nearest token before it that fits, and to that token's partner or "end".
  def opened(result, pattern, ended: false)
    from = result.first ? result.first - 1 : @here
    found = from.downto([from - 200, 0].max).find { |i| @tokens[i].type != :tstring_content && pattern.match?(@tokens[i].text.b) }
    return result unless found

    result.first, result.last = found, [result.last, found, @tokens[found].partner].compact.max
    closer = ended && (result.last + 1..@here).find { |i| @tokens[i].type == :kw && @tokens[i].text == "end" }
    result.last = closer if closer
    result
  end

  def leaf(token)
    text = token.text
    case token.type
    when :int then node("int", value: Integer(text).to_s, over: [token])
    when :float then node("float", value: text.delete("_"), over: [token])
    when :kw then node("word", value: text, over: [token])
    when :const then node("constant", value: text, over: [token])
    when :ident, :ivar, :gvar, :cvar, :backref then node("variable", value: text, over: [token])
    when :label then name_symbol(text.chomp(":"), token)
    when :CHAR then node("string", [text_node(Strings.unescape(text[1..-1]), [token])], value: "string")
    when :tstring_content then string("string", [token])
    else unsupported("a #{token.type} literal", token)
    end
  end

  def text_node(bytes, over)
    text = bytes.dup.force_encoding("UTF-8")
    readable = text.ascii_only? || text.valid_encoding? && @reader.encoding == Encoding::UTF_8
    node(readable ? "text" : "unsupported", value: readable ? text : "text that is not UTF-8", over: over)
  end

  def name_symbol(name, token) ; node("string", [text_node(name, [token])], value: "symbol") end

  def string(quote, parts, flag = nil)
    parts = parts.drop(1) if parts[0] == :string_content
    children = parts.chunk_while { |a, b| a.is_a?(Token) && b.is_a?(Token) }.map do |run|
      next convert(run[0]) unless run[0].is_a?(Token)

      continued = [false] + run.map { |token| token.text.b.match?(/(?<!\\)(\\\\)*\\\n\z/n) && !token.quote.text.include?("'") }
      text_node(run.zip(continued).map { |token, after| Strings.decode(token, after) }.join, run)
    end
    node("string", children, value: quote, flag: flag)
  end

  def quoted(result) ; opened(result, /\A(:?["'`\/]\z|%|<<.)/n) end
  def on_string_literal(parts) ; quoted(string("string", parts)) end
  def on_xstring_literal(parts) ; quoted(string("command", parts)) end
  def on_dyna_symbol(parts) ; quoted(string("symbol", parts)) end
  def on_regexp_literal(parts, closer) ; quoted(string("regexp", parts, closer.text[1..-1])) end
  def on_symbol_literal(name) ; opened(name.is_a?(Token) ? name_symbol(name.text, name) : convert(name), name.is_a?(Token) ? /(?!)/ : /\A:\z/) end
  def on_symbol(name) ; name_symbol(name.text, name) end
  def on_string_embexpr(statements) ; opened(sequence(statements), /\A\#\{\z/) end
  def on_string_dvar(variable) ; convert(variable) end

  def on_string_concat(*halves)
    halves = halves.map { |half| convert(half) }
    parts = halves.flat_map(&:children).chunk_while { |a, b| a.type == "text" && b.type == "text" }
    node("string", parts.map { |run| run.one? ? run[0] : node("text", value: run.map(&:value).join, over: run) }, value: "string", over: halves)
  end

  def on_array(items)
    word = items && items[0] && !items[0].is_a?(Symbol) && [items[0]].flatten.first
    from_words = word.is_a?(Token) ? word.type == :tstring_content : word == :string_embexpr || word == :string_dvar
    return opened(node("array", arguments(items)), /\A(\[|%[wWiI].)\z/m) unless from_words

    words = items.map { |parts| string("string", parts.is_a?(Token) ? [parts] : parts) }
    opened(node("array", words), /\A%[wWiI]/).tap do |array|
      words.each { |item| item.value = "symbol" } if @tokens[array.first].text.match?(/\A%[iI]/)
    end
  end

  def on_hash(pairs) ; opened(node("hash", pairs ? pairs[1].map { |pair| convert(pair) } : []), /\A\{\z/) end
  def on_bare_assoc_hash(pairs) ; node("hash", pairs.map { |pair| convert(pair) }, flag: "bare") end
  def on_assoc_new(key, value) ; node("pair", [convert(key), convert(value) || call(nil, key.text.chomp(":"), [], over: [key])]) end
  def on_assoc_splat(value) ; node("pair", [nil, convert(value) || unsupported("an anonymous **")]) end
  def on_dot2(from, to) ; node("range", [convert(from), convert(to)]) end
  def on_dot3(from, to) ; node("range", [convert(from), convert(to)], flag: "exclusive") end

  def on_var_ref(token) ; convert(token) end
  alias on_var_field on_var_ref
  alias on_const_ref on_var_ref
  def on_top_const_ref(token) ; opened(convert(token), /\A::\z/) end
  alias on_top_const_field on_top_const_ref

  def on_const_path_ref(scope, name)
    outer = convert(scope)
    outer.type == "constant" ? node("constant", value: "#{outer.value}::#{name.text}", over: [outer, name]) : unsupported("a computed constant", scope, name)
  end
  alias on_const_path_field on_const_path_ref

  def call(receiver, name, args, flag: nil, over: [])
    passed = args.last&.type == "pass" ? args.pop.children[0] : nil
    node("call", [receiver, list(args), passed, nil], value: name, flag: flag, over: over)
  end

  def arguments(sexp)
    return [] unless sexp
    return sexp.map { |item| convert(item) } unless sexp[0].is_a?(Symbol)

    case sexp[0]
    when :arg_paren, :paren then arguments(sexp[1])
    when :args_add_block then arguments(sexp[1]) + (sexp[2] ? [node("pass", [convert(sexp[2])])] : [])
    when :args_add_star, :mrhs_add_star
      arguments(sexp[1]) + [opened(node("splat", [convert(sexp[2]) || unsupported("an anonymous *")]), /\A\*\z/)] + arguments(sexp.drop(3))
    when :mrhs_new_from_args then arguments(sexp[1]) + arguments(sexp.drop(2))
    else [convert(sexp)]
    end
  end

  # closed takes in the bracket that follows the given token.
  def closed(result, index, type)
    bracket = index && @tokens[index + 1]
    result.last = [result.last, bracket.partner].compact.max if bracket&.type == type
    result
  end

  def on_vcall(name) ; call(nil, name.text, [], over: [name]) end
  alias on_fcall on_vcall
  def on_command(name, args) ; call(nil, name.text, arguments(args), over: [name]) end

  def on_call(receiver, operator, name, args = nil)
    safe = (operator.is_a?(Token) ? operator.text : operator.to_s) == "&."
    call(convert(receiver), name.is_a?(Token) ? name.text : "call", arguments(args), flag: safe && "safe", over: [name])
  end
  alias on_command_call on_call
  alias on_field on_call

  def on_method_add_arg(callee, args)
    base = convert(callee)
    return base unless base.type == "call"

    closed(call(base.children[0], base.value, arguments(args), flag: base.flag, over: [base]), base.last, :lparen)
  end

  def on_aref(receiver, args)
    base = convert(receiver)
    closed(call(base, "[]", arguments(args)), base.last, :lbracket)
  end
  alias on_aref_field on_aref

  def with_block(base, block)
    # "return f do … end" gives the block to f.
    return node("jump", [with_block(base.children[0], block)], value: base.value, over: [base]) if base.type == "jump" && base.children[0]
    return node("unsupported", value: base.value, over: [base, block]) unless base.type == "call"

    node("call", base.children.take(3) + [block], value: base.value, flag: base.flag, over: [base])
  end

  def on_method_add_block(callee, block) ; with_block(convert(callee), convert(block)) end
  def block(params, statements, flag = nil) ; node("block", [parameters(params), body(statements)], flag: flag) end
  def on_brace_block(params, statements) ; opened(block(params, statements), /\A\{\z/) end
  def on_do_block(params, statements) ; opened(block(params, statements), /\Ado\z/, ended: true) end
  def on_lambda(params, statements) ; opened(with_block(call(nil, "lambda", []), block(params, statements)), /\A->\z/).tap { |n| n.last = [n.last, @here - 1].max } end
  def on_yield(args) ; opened(call(nil, "yield", arguments(args)), /\Ayield\z/) end
  def on_yield0 ; on_yield(nil) end
  def on_defined(value) ; opened(call(nil, "defined?", [convert(value)]), /\Adefined\?\z/).then { |n| closed(n, n.first, :lparen) } end

  def param(kind, name, default = nil)
    return node("param", [convert(default), list([])], value: name.text.chomp(":"), flag: kind, over: [name]) if name.is_a?(Token)
    return param("rest", name[1]) if name && name[0] == :rest_param
    return param(kind, name[1]) if name && name[0] == :var_field
    return node("param", [nil, list([])], value: "_", flag: kind) unless name && name[0] == :mlhs

    node("param", [nil, list(name.drop(1).map { |part| param("positional", part) })], flag: kind)
  end

  def parameters(sexp)
    return list([]) unless sexp
    return parameters(sexp[1]) if sexp[0] == :paren
    # A variable after ";" is the block's own, as a keyword that is never given would be.
    return list(parameters(sexp[1]).children + (sexp[2] || []).map { |name| param("keyword", name) }) if sexp[0] == :block_var

    _, required, optional, rest, after, keywords, others, block = sexp
    list([*required&.map { |name| param("positional", name) }, *optional&.map { |name, default| param("positional", name, default) },
          rest && param("rest", rest.is_a?(Array) ? rest[1] : nil), *after&.map { |name| param("positional", name) },
          *keywords&.map { |name, default| param("keyword", name, default) },
          others && param("keywords", others.is_a?(Array) && others[1].is_a?(Token) ? others[1] : nil),
          block && param("block", block.is_a?(Array) ? block[1] : nil)].compact)
  end

  def on_binary(left, operator, right)
    operator = operator.is_a?(Token) ? operator.text : operator.to_s
    logic = { "and" => "&&", "&&" => "&&", "or" => "||", "||" => "||" }[operator]
    logic ? node("logic", [convert(left), convert(right)], value: logic) : call(convert(left), operator, [convert(right)])
  end

  def negated(value) ; call(value, "!", []) end
  def on_unary(operator, value) ; opened(call(convert(value) || node("sequence"), operator == :not ? "!" : operator.to_s, []), /\A([-+!~]|not)\z/) end

  def on_assign(target, value) ; node("assign", [convert(target), convert(value)]) end
  def on_opassign(target, operator, value) ; node("assign", [convert(target), convert(value)], value: operator.text.chomp("=")) end
  def on_massign(targets, value) ; node("assign", [targets[0] == :mlhs ? convert(targets) : on_mlhs(*targets), convert(value)]) end
  def on_mlhs(*targets) ; node("array", targets.map { |target| convert(target) }) end
  def on_rest_param(target) ; node("splat", [convert(target) || node("variable", value: "_")]) end
  def on_mrhs_new_from_args(*parts) ; node("array", arguments([:mrhs_new_from_args, *parts])) end
  def on_mrhs_add_star(*parts) ; node("array", arguments([:mrhs_add_star, *parts])) end

  def otherwise(sexp) ; body(sexp && sexp[0] == :else ? sexp[1] : sexp) end
  def on_elsif(test, yes, no) ; node("if", [convert(test), body(yes), otherwise(no)]) end
  def on_if(*parts) ; opened(on_elsif(*parts), /\Aif\z/, ended: true) end
  def on_unless(test, yes, no) ; opened(node("if", [negated(convert(test)), body(yes), otherwise(no)]), /\Aunless\z/, ended: true) end
  def on_ifop(test, yes, no) ; node("if", [convert(test), list([convert(yes)]), list([convert(no)])]) end
  def on_if_mod(test, yes) ; node("if", [convert(test), list([convert(yes)]), list([])]) end
  def on_unless_mod(test, yes) ; node("if", [negated(convert(test)), list([convert(yes)]), list([])]) end

  def on_case(subject, branch)
    return unsupported("pattern matching", subject, branch) unless branch[0] == :when

    whens = []
    while branch && branch[0] == :when
      whens << node("when", [list(arguments(branch[1])), body(branch[2])])
      branch = branch[3]
    end
    opened(node("case", [convert(subject), list(whens), otherwise(branch)]), /\Acase\z/, ended: true)
  end

  def on_while(test, statements) ; opened(node("while", [convert(test), body(statements)]), /\Awhile\z/, ended: true) end
  def on_until(test, statements) ; opened(node("while", [negated(convert(test)), body(statements)]), /\Auntil\z/, ended: true) end
  def on_while_mod(test, step) ; modifier_loop(convert(test), step) end
  def on_until_mod(test, step) ; modifier_loop(negated(convert(test)), step) end

  def modifier_loop(test, step)
    children = [test, list([convert(step)])]
    step[0] == :begin ? node("unsupported", value: "a loop that tests at its end", over: children) : node("while", children)
  end

  def on_for(names, items, statements)
    params = (names[0].is_a?(Symbol) ? [names] : names).map { |name| param("positional", name) }
    opened(with_block(call(convert(items), "each", []), node("block", [list(params), body(statements)], flag: "leaks")), /\Afor\z/, ended: true)
  end

  def jump(keyword, args)
    values = arguments(args)
    several = values.size > 1 || values[0]&.type == "splat"
    opened(node("jump", [several ? node("array", values) : values[0]], value: keyword), /\A#{keyword}\z/)
  end

  def on_next(args) ; jump("next", args) end
  def on_break(args) ; jump("break", args) end
  def on_return(args = nil) ; jump("return", args) end
  alias on_return0 on_return

  def on_def(name, params, statements, flag = nil)
    opened(node("def", [parameters(params), body(statements)], value: name.text, flag: flag, over: [name]), /\Adef\z/, ended: true)
  end

  def on_defs(owner, _dot, *rest) ; convert(owner).value == "self" ? on_def(*rest, "self") : unsupported("a method of one object", owner, rest) end

  def namespace(name, parent, statements, flag)
    name = convert(name)
    opened(node("module", [convert(parent), body(statements)], value: name.value, flag: flag, over: [name]), /\A(class|module)\z/, ended: true)
  end

  def on_module(name, statements) ; namespace(name, nil, statements, nil) end
  def on_class(name, parent, statements) ; namespace(name, parent, statements, "class") end
  def on_sclass(owner, statements) ; convert(owner).value == "self" ? on_class(owner, nil, statements) : unsupported("a singleton class", owner, statements) end

  def sequence(statements)
    items = body(statements).children
    items.one? ? items[0] : node("sequence", items)
  end

  def on_paren(statements) ; opened(sequence(statements), /\A\(\z/) end
  def on_begin(statements) ; opened(node("sequence", body(statements).children), /\Abegin\z/, ended: true) end
  def on_rescue_mod(step, handler) ; node("rescue", [list([convert(step)]), list([convert(handler)])]) end

  def bodystmt(statements, rescued = nil, unrescued = nil, ensured = nil)
    return body(statements) unless rescued || ensured

    handlers = []
    while rescued
      handlers += body(rescued[3]).children
      rescued = rescued[4]
    end
    list([node("rescue", [body(statements), list(handlers + otherwise(unrescued).children + body(ensured && ensured[1]).children)])])
  end
end

