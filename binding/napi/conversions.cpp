#include "napi/conversions.h"

#include "napi/arrays.h"

namespace pca {
namespace {

const char* nameOf(Code code) {
  switch (code) {
    case Code::invalidOption:
      return "ERR_INVALID_OPTION";
    case Code::invalidInput:
      return "ERR_INVALID_INPUT";
    case Code::notResumable:
      return "ERR_NOT_RESUMABLE";
    case Code::limitExceeded:
      return "ERR_LIMIT_EXCEEDED";
    case Code::numerical:
      return "ERR_NUMERICAL";
    case Code::deviceUnavailable:
      return "ERR_DEVICE_UNAVAILABLE";
    case Code::deviceFailure:
      return "ERR_DEVICE_FAILURE";
    case Code::badModel:
      return "ERR_BAD_MODEL_FILE";
    case Code::cancelled:
      break;
  }
  // lib/ cancels only for a reason of its own, which it reports instead.
  return "ERR_DISPOSED";
}

Napi::Array toParts(Napi::Env env, const Message& message) {
  Napi::Array parts = Napi::Array::New(env);
  for (const Message::Part& part : message.parts()) {
    if (const Option* option = std::get_if<Option>(&part)) {
      Napi::Object mention = Napi::Object::New(env);
      mention["option"] = option->name;
      if (option->value) mention["value"] = option->value;
      parts[parts.Length()] = mention;
    } else {
      parts[parts.Length()] = std::get<std::string>(part);
    }
  }
  return parts;
}

Reply failure(Error error) {
  return [error](Napi::Env env) {
    Napi::Object outcome = Napi::Object::New(env);
    outcome["failure"] = toFailure(env, error);
    return outcome;
  };
}

// `at(i)` gives each of `count` values.
template <class At>
GivenRows toDenseRows(At at, std::size_t count, Index cols) {
  if (count == 1) {
    const auto [type, bytes] = memoryOf(at(0)).value_or(ArrayMemory{});
    const Element element = type == napi_float32_array ? Element::float32 : Element::float64;
    return {InputCells{bytes, element, 0, cols, 1, {}}, std::ssize(bytes) / sizeOf(element) / cols, cols};
  }
  InputCells cells{bytesOf(at(0)), static_cast<Element>(toIndex(at(3))),
                   toIndex(at(4)), toIndex(at(5)),
                   toIndex(at(6)), {}};
  if (const Napi::Value columns = at(7); !columns.IsUndefined())
    cells.columns = valuesOf<std::int32_t>(columns);
  return {cells, toIndex(at(1)), cols};
}

InputCells toColumn(Napi::Value source) {
  const auto list = source.As<Napi::Array>();
  return std::get<InputCells>(
      toDenseRows([&](std::uint32_t i) { return list.Get(i); }, list.Length(), 1).cells);
}

GivenRows toSparseRows(Napi::Object given, Index cols) {
  const Napi::Value values = given["values"], features = given["features"];
  InputEntries entries{valuesOf<double>(given["starts"]),
                       toColumn(given["indices"]),
                       {},
                       toIndex(given["cols"]),
                       {},
                       given.Get("isMissing").ToBoolean() ? Absent::missing : Absent::zero,
                       toIndex(given["firstRow"])};
  if (!values.IsUndefined()) entries.values = toColumn(values);
  if (!features.IsUndefined()) entries.features = valuesOf<std::int32_t>(features);
  if (features.IsUndefined() ? entries.cols != cols : std::ssize(entries.features) != entries.cols)
    throw Napi::TypeError::New(given.Env(), "The entries have another width.");
  return {entries, std::ssize(entries.starts) - 1, cols};
}

}  // namespace

Napi::Object toFailure(Napi::Env env, const Error& error) {
  Napi::Object details = Napi::Object::New(env);
  details["code"] = nameOf(error.code);
  details["message"] = toParts(env, error.message);
  if (error.row >= 0) details["row"] = toNumber(env, error.row);
  if (error.column >= 0) details["column"] = toNumber(env, error.column);
  return details;
}

Napi::Value currentFailure(Napi::Env env) {
  return attempt([]() -> Reply { throw; })(env);
}

Reply attempt(const std::function<Reply()>& step) noexcept {
  try {
    return [reply = step()](Napi::Env env) {
      Napi::Object outcome = Napi::Object::New(env);
      if (reply) outcome["value"] = reply(env);
      return outcome;
    };
  } catch (const Error& error) {
    return failure(error);
  } catch (const std::bad_alloc&) {
    return failure(
        {Code::limitExceeded,
         {"The process is out of memory. Lower ", Option{"batchSize"}, " or ", Option{"nComponents"}, "."}});
  } catch (const std::exception& error) {
    return failure({Code::limitExceeded, text("The system refused a resource: ", error.what())});
  }
}

std::vector<double> toVector(Napi::Value value) {
  const auto values = valuesOf<double>(value);
  return {values.begin(), values.end()};
}

Settings toSettings(Napi::Object object) {
  Settings settings;
  const Napi::Array names = object.GetPropertyNames();
  for (std::uint32_t i = 0; i < names.Length(); ++i) {
    const std::string name = names.Get(i).ToString();
    const Napi::Value value = object.Get(name);
    if (value.IsNull()) {
      settings.set(name, nullptr);
    } else if (value.IsString()) {
      settings.set(name, value.ToString().Utf8Value());
    } else if (value.IsNumber() || value.IsBoolean()) {
      settings.set(name, value.ToNumber().DoubleValue());
    } else if (memoryOf(value)) {
      settings.set(name, toVector(value));
    }
  }
  return settings;
}

std::span<char> bytesOf(Napi::Value array) {
  const std::optional<ArrayMemory> memory = memoryOf(array);
  if (!memory) throw Napi::TypeError::New(array.Env(), "Expected a typed array.");
  return memory->bytes;
}

HostOutput toRows(Napi::Value array, Index rows) {
  const auto [type, bytes] = memoryOf(array).value_or(ArrayMemory{});
  const Element element = type == napi_float32_array ? Element::float32 : Element::float64;
  const Index length = std::ssize(bytes) / sizeOf(element);
  const bool isFloat = type == napi_float64_array || type == napi_float32_array;
  if (!isFloat || rows <= 0 || length == 0 || length % rows != 0) {
    throw Napi::TypeError::New(array.Env(), "Expected a float array of whole rows.");
  }
  return {bytes.data(), element, rows, length / rows};
}

GivenRows toGivenRows(const Napi::CallbackInfo& info, std::size_t first, Index cols) {
  const Napi::Value data = info[first];
  const GivenRows given =
      data.IsTypedArray() || data.IsArray()
          ? toDenseRows([&](std::size_t i) { return info[first + i]; }, info.Length() - first, cols)
          : toSparseRows(data.As<Napi::Object>(), cols);
  if (given.rows < 1) throw inputShrank();
  return given;
}

std::vector<HostOutput> toOutputs(Napi::Value arrays, Index rows) {
  const auto toOutput = [&](Napi::Value array) -> HostOutput {
    const auto [type, bytes] = memoryOf(array).value_or(ArrayMemory{});
    const bool isBytes = !bytes.empty() && (type == napi_int8_array || type == napi_uint8_array);
    if (!isBytes || rows <= 0) return toRows(array, rows);
    return {bytes.data(), Element::uint8, rows, std::ssize(bytes) / rows};
  };
  if (arrays.IsTypedArray()) return {toOutput(arrays)};
  const auto list = arrays.As<Napi::Array>();
  std::vector<HostOutput> outputs;
  for (std::uint32_t i = 0; i < list.Length(); ++i) outputs.push_back(toOutput(list[i]));
  return outputs;
}

}  // namespace pca
