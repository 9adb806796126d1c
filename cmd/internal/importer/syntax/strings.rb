# Strings gives the bytes that a piece of a literal stands for. It does so without eval.
module Strings
  NAMED = { "n" => "\n", "t" => "\t", "r" => "\r", "s" => " ", "e" => "\e", "a" => "\a", "b" => "\b", "f" => "\f", "v" => "\v" }.freeze
  PARTNERS = { "(" => ")", "[" => "]", "{" => "}", "<" => ">" }.freeze
  ESCAPE = /\\(?:[0-7]{1,3}|x\h{1,2}|u\h{4}|u\{[\h\s]*\}|(?:c|C-|M-)(?:\g<0>|.)|.)/mn.freeze

  module_function

  def decode(token, continued)
    text = token.text.b
    text = dedent(text, token.dedent) if token.dedent && token.column.zero? && !continued
    opener = token.quote.text
    ends = [opener[-1], PARTNERS[opener[-1]]]
    case opener
    when /\A<<[-~]?'/ then text
    when /\A(\/|%r)/ then text.gsub(/\\(.)/mn) { |all| regexp_escape(all, $1, ends) }
    when /\A(:?'|%[qs])/ then text.gsub(/\\(.)/mn) { |all| $1 == "\\" || ends.include?($1) ? $1 : all }
    when /\A%[wi]/ then text.gsub(/\\(.)/mn) { |all| " \t\n\r\f\v\\".include?($1) || ends.include?($1) ? $1 : all }
    when /\A%[WI]/ then text.gsub(ESCAPE) { |all| all == "\\\n" ? "\n" : escape(all) }
    else unescape(text)
    end
  end

  def unescape(text)
    text.b.gsub(ESCAPE) { |all| escape(all) }
  end

  def regexp_escape(all, character, ends)
    return "" if character == "\n"

    ends.include?(character) && !"$*+.?^|()[]{}<>".include?(character) ? character : all
  end

  def escape(all)
    case (body = all[1..-1])
    when "\n" then ""
    when /\A[0-7]/n then (body.to_i(8) & 0xff).chr
    when /\Ax\h/n then body[1..-1].hex.chr
    when /\Au./mn then body.scan(/\h+/n).map(&:hex).pack("U*")
    when /\A(?:c|C-)(.+)/mn then $1 == "?" ? "\x7f" : (unescape($1).ord & 0x9f).chr
    when /\AM-(.+)/mn then (unescape($1).ord | 0x80).chr
    else NAMED.fetch(body, body)
    end.b
  end

  # A tab reaches to the next multiple of eight, and stays if that is past the width.
  def dedent(text, width)
    column = 0
    count = text.each_char.take_while do |character|
      column = character == "\t" ? (column / 8 + 1) * 8 : column + 1
      " \t".include?(character) && column <= width
    end.size
    text[count..-1]
  end
end

