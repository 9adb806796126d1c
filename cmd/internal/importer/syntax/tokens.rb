abort "this is Ruby #{RUBY_VERSION}; the import needs 2.7 or later" if (RUBY_VERSION.split(".").map(&:to_i) <=> [2, 7]) < 0
require "json"
require "ripper"

# quote is the token that opened the string which this one is part of. partner is the index of a bracket's other half.
Token = Struct.new(:type, :text, :line, :column, :index, :quote, :partner, :dedent)

# Reader builds Ripper's usual tree, with Tokens as its leaves. It keeps what that tree drops: quotes, brackets,
# keywords and comments.
class Reader < Ripper::SexpBuilderPP
  QUOTES = %i[tstring_beg heredoc_beg regexp_beg backtick qwords_beg words_beg qsymbols_beg symbols_beg symbeg].freeze
  OPENERS = (QUOTES + %i[lparen lbracket lbrace tlambeg embexpr_beg]).freeze
  CLOSERS = %i[tstring_end heredoc_end regexp_end label_end rparen rbracket rbrace embexpr_end].freeze
  SPACE = %i[sp ignored_sp nl ignored_nl words_sep embdoc_beg embdoc_end __end__].freeze

  # reached maps each node to the last token that had been read when it was built.
  attr_reader :tokens, :comments, :reached, :failure

  def initialize(source)
    super
    @tokens, @comments, @open, @reached = [], [], [], {}.compare_by_identity
  end

  private

  SCANNER_EVENTS.each { |type| define_method("on_#{type}") { |text| scan(type, text) } }

  (PARSER_EVENTS - %i[parse_error heredoc_dedent]).each do |event|
    define_method("on_#{event}") do |*parts|
      @failure ||= [lineno, parts.first.is_a?(String) ? parts.first : "this is not valid Ruby"] if event.to_s.end_with?("_error")
      super(*parts).tap { |node| @reached[node] ||= @tokens.size - 1 }
    end
  end

  def scan(type, text)
    token = Token.new(type, text, lineno, column, @tokens.size, @open.last)
    if %i[comment embdoc].include?(type)
      @comments << { Line: lineno, Text: text.dup.force_encoding("UTF-8").scrub.rstrip.sub(/\A#/, type == :comment ? "" : "#") }
    elsif !SPACE.include?(type)
      pair(token)
      @tokens << token
    end
    token
  end

  def pair(token)
    # A plain symbol has no closing quote, and the one in :` opens nothing.
    return if token.text == ":" || token.type == :backtick && [":", "def", "."].include?(@tokens.last&.text)

    if OPENERS.include?(token.type)
      @open << token
    elsif CLOSERS.include?(token.type) && (opener = @open.pop)
      opener.partner, token.partner = token.index, opener.index
    end
  end

  # Ripper's own version also strips the text that follows an interpolation.
  def on_heredoc_dedent(parts, width)
    parts.each { |part| part.dedent = width if part.is_a?(Token) }
  end

  def on_parse_error(message)
    @failure ||= [lineno, message]
  end
  alias compile_error on_parse_error
end

