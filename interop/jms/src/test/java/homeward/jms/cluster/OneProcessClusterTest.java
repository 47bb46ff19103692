package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.engineOf;
import static org.assertj.core.api.Assertions.assertThat;

import homeward.support.Cluster;
import homeward.support.OneProcessCluster;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OneProcessClusterTest implements ReplyScenarios, TargetingScenarios, AsOnOneEngineScenarios, MovingScenarios {
    @RegisterExtension
    static final Cluster cluster = new OneProcessCluster(DEFINITIONS);

    @Override
    public Cluster cluster() {
        return cluster;
    }

    @Test
    void a_plain_URL_reaches_any_engine_of_the_process() throws Exception {
        assertThat(engineOf(on("A", "amqp.vhost=C"))).isEqualTo("C");
    }
}
