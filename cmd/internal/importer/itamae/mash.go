package itamae

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Mash answers these itself, and any other name with the value of that key.
var hashMethods = strings.Fields(`
		assoc chain chunk chunk_while class clear clone collect collect_concat compact compare_by_identity count cycle deconstruct_keys deep_merge
		deep_update default default_proc define_singleton_method delete delete_if detect dig display drop drop_while dup each each_cons each_entry
		each_key each_pair each_slice each_value each_with_index each_with_object entries enum_for except extend fetch fetch_values filter
		filter_map find find_all find_index first flat_map flatten freeze grep grep_v group_by hash inject inspect instance_eval instance_exec
		instance_variable_get instance_variable_set instance_variables invert itself keep_if key keys lazy length map mash max max_by merge method
		methods min min_by minmax minmax_by object_id partition private_methods protected_methods public_method public_methods public_send rassoc
		reduce regular_reader regular_writer rehash reject remove_instance_variable replace reverse_each reverse_merge select send shift
		singleton_class singleton_method singleton_methods size slice slice_after slice_before slice_when sort sort_by store stringify_keys sum
		symbolize_keys taint take take_while tally tap then to_a to_enum to_h to_hash to_json to_proc to_s to_set to_yaml transform_keys
		transform_values trust uniq untaint untrust update values values_at yield_self zip`)

// Strings, lists and numbers have these too. A value of which nothing is known is taken to be one of those.
var otherMethods = strings.Fields(`
		abs abs2 angle append arg at b bit_length bsearch bsearch_index bytes bytesize byteslice capitalize casecmp ceil center chars chomp chop chr
		clamp codepoints coerce combination concat conj conjugate crypt deconstruct delete_at delete_prefix delete_suffix denominator difference
		digits div divmod downcase downto dump each_byte each_char each_codepoint each_grapheme_cluster each_index each_line encode encoding fdiv
		fill floor force_encoding gcd gcdlcm getbyte grapheme_clusters gsub hex i imag imaginary index insert intern intersection join last lcm
		lines ljust lstrip magnitude match modulo next next_float numerator oct ord pack permutation phase polar pop pow pred prepend prev_float
		product push quo rationalize real rect rectangular remainder repeated_combination repeated_permutation reverse rindex rjust rotate round
		rpartition rstrip sample scan scrub setbyte shellescape shelljoin shellsplit shuffle singleton_method_added split squeeze step strip sub
		succ swapcase times to_ary to_c to_f to_i to_int to_json_raw to_json_raw_object to_r to_str to_sym tr tr_s transpose truncate undump
		unicode_normalize union unpack unpack1 unshift upcase upto captures named_captures pre_match post_match call`)

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// isKeyName reports whether x.name reads a key.
func isKeyName(name string, surelyMash bool) bool {
	return plainName().MatchString(name) && !slices.Contains(hashMethods, name) && (surelyMash || !slices.Contains(otherMethods, name))
}
