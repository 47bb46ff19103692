package homeward.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A new self-signed certificate for the loopback address: as PEM for the broker, and in a key store for Java. */
final class Certificate implements AfterAllCallback {
    private static final String ALIAS = "broker";
    private static final String PASSWORD = "only-a-test";

    private final Path folder;

    Certificate() {
        try {
            folder = Files.createTempDirectory("homeward-tls-");
            generate();
        } catch (Exception e) {
            throw new IllegalStateException("cannot make a certificate", e);
        }
    }

    String brokerYaml() {
        return "tls: { cert: '%s', key: '%s' }".formatted(folder.resolve("cert.pem"), folder.resolve("key.pem"));
    }

    String trustOptions() {
        return "transport.trustStoreLocation=" + URLEncoder.encode(folder.resolve("store.p12").toString(), UTF_8)
                + "&transport.trustStorePassword=" + PASSWORD;
    }

    @Override
    public void afterAll(ExtensionContext context) throws Exception {
        try (var files = Files.list(folder)) {
            for (var file : files.toList()) Files.delete(file);
        }
        Files.delete(folder);
    }

    private void generate() throws Exception {
        var file = folder.resolve("store.p12");
        var keytool = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair", "-keyalg", "EC", "-alias", ALIAS, "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1",
                "-keystore", file.toString(), "-storepass", PASSWORD).redirectErrorStream(true).start();
        var output = new String(keytool.getInputStream().readAllBytes(), UTF_8);
        if (keytool.waitFor() != 0) throw new IllegalStateException(output);

        var store = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
        writePem("cert.pem", "CERTIFICATE", store.getCertificate(ALIAS).getEncoded());
        writePem("key.pem", "PRIVATE KEY", store.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded());
    }

    private void writePem(String name, String label, byte[] der) throws Exception {
        var body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
        var pem = "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n".formatted(label, body);
        Files.writeString(folder.resolve(name), pem);
    }
}
