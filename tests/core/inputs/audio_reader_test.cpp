#include "core/inputs/inputs.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class AudioReaderTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory directory_;

    static std::string encodeLittleEndian(std::uint32_t value, std::size_t byteCount = 4) {
        return {reinterpret_cast<const char*>(&value), byteCount};
    }

    /// Returns a WAV file with three frames of 16-bit PCM. Sample `frame` of `channel` is (1 + frame + 4 * channel) /
    /// 16.
    static std::string makeWav(int channelCount, std::optional<std::uint32_t> declaredSize = {}) {
        std::string samples;
        for (int frame = 0; frame < 3; ++frame)
            for (int channel = 0; channel < channelCount; ++channel)
                samples += encodeLittleEndian((1 + frame + 4 * channel) * 2048, 2);
        const std::uint32_t size = declaredSize.value_or(samples.size());
        return "RIFF" + encodeLittleEndian(36 + size) + "WAVEfmt " + encodeLittleEndian(16) + encodeLittleEndian(1, 2) +
               encodeLittleEndian(channelCount, 2) + encodeLittleEndian(8000) +
               encodeLittleEndian(16000 * channelCount) + encodeLittleEndian(2 * channelCount, 2) +
               encodeLittleEndian(16, 2) + "data" + encodeLittleEndian(size) + samples;
    }

    /// Returns the shape and the samples multiplied by 16, or the error message without its prefix.
    std::string readAsText(const std::string& bytes, std::vector<Dimension> dimensions) {
        Builder model;
        model.output(model.input("x", float32, std::move(dimensions)));
        try {
            const Tensor tensor = makeInputs(model.finish(), {.files = {{"x", directory_.writeFile("x.wav", bytes)}}})
                                      .feeds.begin()
                                      ->second.tensor();
            return toString(tensor.shape()) +
                   joinText(getElements(tensor), "", [](double sample) { return formatText(" {}", 16 * sample); });
        } catch (const Error& error) {
            return QString(error.what()).section("\"x\": ", 1).toStdString();
        }
    }

private slots:
    void channelsFollowTheDeclaredLayout() {
        const std::string stereo = makeWav(2);
        QCOMPARE(readAsText(stereo, {1, 2, "n"}), "[1,2,3] 1 2 3 5 6 7");
        QCOMPARE(readAsText(stereo, {"batch", 2, 3}), "[1,2,3] 1 2 3 5 6 7");
        QCOMPARE(readAsText(stereo, {"channels", "n"}), "[2,3] 1 2 3 5 6 7");
        QCOMPARE(readAsText(stereo, {"a", "b", "n"}), "[1,2,3] 1 2 3 5 6 7");
        QCOMPARE(readAsText(stereo, {1, "n", 2}), "[1,3,2] 1 5 2 6 3 7");
        QCOMPARE(readAsText(stereo, {"batch", "n", "num_channels"}), "[1,3,2] 1 5 2 6 3 7");
        QCOMPARE(readAsText(stereo, {"batch", 1, "n"}), "[1,1,3] 3 4 5");
        QCOMPARE(readAsText(stereo, {"batch", "n", 1}), "[1,3,1] 3 4 5");
        QCOMPARE(readAsText(stereo, {"batch", "n"}), "[1,3] 3 4 5");
        QCOMPARE(readAsText(stereo, {3}), "[3] 3 4 5");
    }

    void audioIsNeverTruncatedOrReshaped() {
        QCOMPARE(readAsText(makeWav(1), {1, 2, "n"}),
                 "the audio has 1 channel of 3 samples, but the input is float32[1,2,n]");
        QCOMPARE(readAsText(makeWav(3), {1, "n", 2}),
                 "the audio has 3 channels of 3 samples, but the input is float32[1,n,2]");
        QCOMPARE(readAsText(makeWav(2), {1, 6}),
                 "the audio has 2 channels of 3 samples, but the input is float32[1,6]");
    }

    void everyTruncationIsRejected() {
        const std::string complete = makeWav(2);
        for (std::size_t size = 1; size < complete.size(); ++size)
            QVERIFY(readAsText(complete.substr(0, size), {"n"}).starts_with("the "));
        QCOMPARE(readAsText(complete.substr(0, 52), {"n"}),
                 "the WAV file is truncated: its header declares 12 bytes of samples, but the file has 8");
    }

    void aTruncatedAuFileIsRejected() {
        using namespace std::string_literals;
        const std::string au = ".snd\0\0\0\x18\0\0\0\4\0\0\0\3\0\0\x1f\x40\0\0\0\1\x08\0\x10\0"s;
        QCOMPARE(readAsText(au, {"n"}), "[2] 1 2");
        QCOMPARE(readAsText(au.substr(0, au.size() - 2), {"n"}), "the audio is truncated or damaged after 1 samples");
    }

    void streamedFilesAreReadToTheirEnd() {
        for (const std::uint32_t placeholder : {0U, 0x7FFFF000U, 0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU})
            QCOMPARE(readAsText(makeWav(1, placeholder), {"n"}), "[3] 1 2 3");
    }
};

OPSCOPE_SUITE(AudioReaderTest)
#include "audio_reader_test.moc"
