# Each source comes as its size on a line, and then its bytes. Each answer is a line of JSON.
class Answer
  def initialize(source)
    @reader = Reader.new(source)
    @starts = source.b.each_line.with_object([0, 0]) { |line, starts| starts << starts.last + line.bytesize }
  end

  def json
    program = @reader.parse
    return failure(*@reader.failure || [1, "this is not valid Ruby"]) if @reader.failure || @reader.error?

    JSON.generate({ Body: wire(Tree.new(@reader).body(program[1])), Comments: @reader.comments }, max_nesting: 1000)
  rescue SystemStackError, JSON::NestingError
    failure(1, "it nests more than 250 deep")
  rescue StandardError => e
    failure(1, e.message)
  end

  private

  def failure(line, message)
    JSON.generate(Error: { Line: line || 1, Message: "Ruby cannot parse the file: #{message.dup.force_encoding('UTF-8').scrub.lines.first.strip}; mend it, and import again" })
  end

  def wire(node)
    return unless node

    children = node.children.map { |child| wire(child) }
    { t: node.type, v: node.value, f: node.flag, c: children, s: span(node, children) }.compact
  end

  # A heredoc's body may end after the node's last token, so the children count too.
  def span(node, children)
    return unless node.first

    first, last = @reader.tokens.values_at(node.first, node.last)
    inner = children.map { |child| child && child[:s] }.compact
    [first.line, [last.line + last.text.b.chomp.count("\n"), *inner.map { |s| s[1] }].max,
     @starts[first.line] + first.column, [@starts[last.line] + last.column + last.text.bytesize, *inner.map { |s| s[3] }].max]
  end
end

$stdin.binmode
while (size = $stdin.gets)
  puts Answer.new($stdin.read(size.to_i).force_encoding("UTF-8")).json
end
