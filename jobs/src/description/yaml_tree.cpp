#include "jobs/src/description/yaml_tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "io/common/input.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

using Kind = YamlTree::Kind;
using TreePointer = std::shared_ptr<const YamlTree>;

// docs/reference/data-sets.md states these limits.
constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxAliasedBytes = io::kMaxTextBytes;
constexpr std::size_t kBytesPerNode = 16;  // so that empty values count too

[[noreturn]] void refuse_depth(int line) {
  io::refuse("line ", line, " is nested more than ", kMaxDepth, " deep, which is the limit");
}

bool is_merge_key(const YamlTree& key) {
  return key.kind == Kind::scalar && key.text == "<<";
}

/// Puts the entries of the maps that `<<` names in its place. The map's own keys win, and then earlier ones.
void resolve_merge_keys(YamlTree& map) {
  const std::vector<TreePointer> written = std::exchange(map.children, {});
  std::set<std::string_view> keys;
  for (std::size_t n = 0; n < written.size(); n += 2) keys.insert(written[n]->text);
  for (std::size_t n = 0; n < written.size(); n += 2) {
    const TreePointer &key = written[n], &value = written[n + 1];
    if (!is_merge_key(*key)) {
      map.children.insert(map.children.end(), {key, value});
      continue;
    }
    for (const TreePointer& source : value->kind == Kind::list ? value->children : std::vector{value}) {
      if (source->kind != Kind::map)
        io::refuse("line ", key->line,
                   ": << takes keys with values, as in '<<: *defaults', or a list of them");
      for (auto entry = source->children.begin(); entry != source->children.end(); entry += 2) {
        if (!keys.contains((*entry)->text)) map.children.insert(map.children.end(), entry, entry + 2);
      }
      for (std::size_t k = 0; k < source->children.size(); k += 2) keys.insert(source->children[k]->text);
    }
  }
}

/// yaml-cpp's own nodes may form cycles, and know no merge keys.
class TreeBuilder : public YAML::EventHandler {
 public:
  using Text = const std::string&;
  using Mark = const YAML::Mark&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark mark, Anchor anchor) override { add_leaf({Kind::null, mark.line + 1}, anchor); }
  void OnScalar(Mark mark, Text, Anchor anchor, Text text) override {
    add_leaf({Kind::scalar, mark.line + 1, text}, anchor);
  }
  void OnSequenceStart(Mark mark, Text, Anchor anchor, Style) override {
    open({Kind::list, mark.line + 1}, anchor);
  }
  void OnMapStart(Mark mark, Text, Anchor anchor, Style) override {
    open({Kind::map, mark.line + 1}, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void OnAlias(Mark mark, Anchor anchor) override {
    const TreePointer target = anchors_[anchor];
    if (!target) io::refuse("line ", mark.line + 1, " has an alias of a value that it is itself part of");
    aliased_bytes_ += target->bytes;
    if (aliased_bytes_ > kMaxAliasedBytes) {
      io::refuse("line ", mark.line + 1, ": the aliases stand for more than ", kMaxAliasedBytes >> 20,
                 " MiB, which is the limit");
    }
    check_depth(mark.line + 1, target->depth);
    attach(target);
  }

  TreePointer root = std::make_shared<YamlTree>();

 private:
  void check_depth(int line, int below) const {
    if (std::ssize(open_) + below > kMaxDepth) refuse_depth(line);
  }

  void open(YamlTree tree, Anchor anchor) {
    check_depth(tree.line, 1);
    tree.bytes = kBytesPerNode + tree.text.size();
    tree.depth = 1;
    open_.emplace_back(std::move(tree), anchor);
  }

  void close() {
    const auto tree = std::make_shared<YamlTree>(std::move(open_.back().first));
    if (tree->kind == Kind::map) resolve_merge_keys(*tree);
    if (open_.back().second != YAML::NullAnchor) anchors_[open_.back().second] = tree;
    open_.pop_back();
    attach(tree);
  }

  void add_leaf(YamlTree tree, Anchor anchor) {
    open(std::move(tree), anchor);
    close();
  }

  void attach(const TreePointer& tree) {
    if (open_.empty()) {
      root = tree;
      return;
    }
    YamlTree& parent = open_.back().first;
    parent.children.push_back(tree);
    parent.bytes += tree->bytes;
    parent.depth = std::max(parent.depth, tree->depth + 1);
  }

  std::vector<std::pair<YamlTree, Anchor>> open_;
  std::map<Anchor, TreePointer> anchors_;
  std::size_t aliased_bytes_ = 0;
};

/// yaml-cpp scans all of a line's brackets before it reports the first, which for millions takes gigabytes.
void refuse_open_brackets(std::string_view text) {
  constexpr int kMostOpen = 1000;  // with room for those in names and comments
  int line = 1, open = 0;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    open = std::max(0, open + (c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0));
    if (open > kMostOpen) refuse_depth(line);
  }
}

/// JSON writes a character beyond U+FFFF as two escapes, which yaml-cpp refuses.
std::string with_surrogates_decoded(std::string_view text) {
  constexpr std::size_t kPair = 12;
  std::string decoded;
  while (!text.empty()) {
    const std::string_view pair = text.substr(0, kPair);
    if ((pair.starts_with("\\ud") || pair.starts_with("\\uD")) && pair.find("\\u", 1) == kPair / 2) {
      const auto json = nlohmann::json::parse(message('"', pair, '"'), nullptr, false);
      if (json.is_string() && json.get<std::string>().size() == 4) {
        decoded += json.get<std::string>();
        text.remove_prefix(pair.size());
        continue;
      }
    }
    const std::size_t length = text.starts_with("\\\\") ? 2 : 1;
    decoded += text.substr(0, length);
    text.remove_prefix(length);
  }
  return decoded;
}

[[noreturn]] void refuse_syntax(const std::string& text, const YAML::Exception& error) {
  std::istringstream lines(text);
  std::string line;
  std::string first;
  for (int i = 0; i <= error.mark.line && std::getline(lines, line); ++i) {
    if (first.empty() && !trim(line).starts_with('#') && !line.starts_with("---")) first = trim(line);
  }
  std::string remedy = "check the indentation, brackets and quotes there and just above";
  if (first.find_first_of(":{") == std::string::npos) {
    remedy = message("'", io::printable(first), "' is no key; if it is a title, start it with #");
  } else if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string::npos) {
    remedy = "indent with spaces, not tabs";
  } else if (line.find('\\') != std::string::npos) {
    remedy = "write paths with forward slashes";
  } else if (line.find(" *") != std::string::npos || line.find("[*") != std::string::npos) {
    remedy = "put a pattern that starts with * in quotes";
  }
  io::refuse("line ", error.mark.line + 1, " is not valid YAML (", io::printable(error.msg), "): ", remedy);
}

}  // namespace

TreePointer parse_yaml(const std::string& text) {
  refuse_open_brackets(text);
  std::istringstream stream(with_surrogates_decoded(text));
  try {
    YAML::Parser parser(stream);
    TreeBuilder first;
    parser.HandleNextDocument(first);
    // yaml-cpp ends a document at a line that is indented less than the first, and would drop the rest.
    for (int extra = 0; extra < 3; ++extra) {
      TreeBuilder rest;
      if (!parser.HandleNextDocument(rest)) return first.root;
      if (rest.root->kind == Kind::null) continue;
      io::refuse("line ", rest.root->line,
                 " is not part of the job above it; check its indentation, and keep one job in a file");
    }
  } catch (const YAML::Exception& error) {
    refuse_syntax(text, error);
  }
  io::refuse("it has a stray comma or bracket outside the job");
}

}  // namespace drrkit::jobs
