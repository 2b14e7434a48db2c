// Converts between Json and nlohmann-json, which parses and prints.
#include "base/json.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace oarlock {

struct JsonConversion {
  using Library = nlohmann::ordered_json;

  static Json from_library(const Library& value) {
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number_unsigned()) return value.get<std::uint64_t>();
    if (value.is_number_integer()) return value.get<std::int64_t>();
    if (value.is_number()) return value.get<double>();
    if (value.is_string()) return value.get<std::string>();
    if (value.is_array()) {
      Json::List list;
      for (const Library& item : value) {
        list.push_back(from_library(item));
      }
      return list;
    }
    if (!value.is_object()) return {};
    Json::Object object;
    for (const auto& member : value.items()) {
      object.emplace_back(member.key(), from_library(member.value()));
    }
    return object;
  }

  static Library to_library(const Json& json) {
    return std::visit(
        []<class Value>(const Value& value) {
          if constexpr (std::same_as<Value, std::monostate>) {
            return Library();
          } else if constexpr (std::same_as<Value, Json::List>) {
            Library list = Library::array();
            for (const Json& item : value) {
              list.push_back(to_library(item));
            }
            return list;
          } else if constexpr (std::same_as<Value, Json::Object>) {
            Library object = Library::object();
            for (const auto& [key, item] : value) {
              object[key] = to_library(item);
            }
            return object;
          } else {
            return Library(value);
          }
        },
        json.value_);
  }

  template <class Value>
  static const Value& expect(const Json& json, std::string_view description) {
    if (const auto* value = std::get_if<Value>(&json.value_)) return *value;
    throw_input_error("expected {} but found {}", description, quote(json.dump()));
  }
};

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(List value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::parse(std::string_view text) {
  using Library = JsonConversion::Library;
  const auto limit_depth = [](int depth, Library::parse_event_t, Library&) {
    constexpr int deepest = 64;
    if (depth > deepest) throw_input_error("JSON is nested more than {} deep", deepest);
    return true;
  };
  try {
    return JsonConversion::from_library(Library::parse(text, limit_depth));
  } catch (const Library::exception& error) {
    const std::string_view message = error.what();
    throw_input_error("invalid JSON: {}", printable(message.substr(message.find(' ') + 1)));
  }
}

std::string Json::dump(bool indented) const {
  return JsonConversion::to_library(*this).dump(indented ? 2 : -1, ' ', false,
                                                JsonConversion::Library::error_handler_t::replace);
}

Json& Json::set(std::string_view key, Json value) {
  if (is_null()) value_.emplace<Object>();
  auto& object = std::get<Object>(value_);
  for (auto& [name, member] : object) {
    if (name == key) {
      member = std::move(value);
      return *this;
    }
  }
  object.emplace_back(key, std::move(value));
  return *this;
}

const Json* Json::find(std::string_view key) const {
  for (const auto& [name, member] : as_object()) {
    if (name == key) return &member;
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  if (const Json* member = find(key)) return *member;
  throw_input_error("the key {} is missing", quote(key));
}

bool Json::is_null() const {
  return std::holds_alternative<std::monostate>(value_);
}

bool Json::as_bool() const {
  return JsonConversion::expect<bool>(*this, "true or false");
}

std::int64_t Json::as_signed() const {
  const auto* value = std::get_if<std::uint64_t>(&value_);
  if (value != nullptr && std::in_range<std::int64_t>(*value)) {
    return static_cast<std::int64_t>(*value);
  }
  return JsonConversion::expect<std::int64_t>(*this, "an integer");
}

std::uint64_t Json::as_unsigned() const {
  const auto* value = std::get_if<std::int64_t>(&value_);
  if (value != nullptr && *value >= 0) return static_cast<std::uint64_t>(*value);
  return JsonConversion::expect<std::uint64_t>(*this, "a count");
}

double Json::as_double() const {
  if (const auto* value = std::get_if<std::int64_t>(&value_)) return static_cast<double>(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&value_)) return static_cast<double>(*value);
  return JsonConversion::expect<double>(*this, "a number");
}

const std::string& Json::as_string() const {
  return JsonConversion::expect<std::string>(*this, "a string");
}

const Json::List& Json::as_list() const {
  return JsonConversion::expect<List>(*this, "a list");
}

const Json::Object& Json::as_object() const {
  return JsonConversion::expect<Object>(*this, "an object");
}

}  // namespace oarlock
